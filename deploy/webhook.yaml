apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: nodesmith
  annotations:
    # With cert-manager, this fills in caBundle. Without it, it does nothing.
    cert-manager.io/inject-ca-from: nodesmith/nodesmith
webhooks:
  - name: karpenter.nodesmith.svc
    admissionReviewVersions: [v1]
    sideEffects: None
    # An outage blocks nothing, and delays a change by three seconds at most.
    failurePolicy: Ignore
    timeoutSeconds: 3
    clientConfig:
      service: {namespace: nodesmith, name: nodesmith, port: 8443, path: /v1/admit}
    objectSelector:
      matchExpressions:
        - {key: nodesmith/ignore, operator: NotIn, values: ["true"]}
    # The server admits these too, but this way Karpenter's own writes never wait for it.
    matchConditions:
      - name: spec-changes
        expression: oldObject == null || object.?spec != oldObject.?spec
    rules:
      - apiGroups: [karpenter.sh]
        apiVersions: [v1]
        resources: [nodepools]
        operations: [CREATE, UPDATE]
      - apiGroups: [karpenter.k8s.aws]
        apiVersions: [v1]
        resources: [ec2nodeclasses]
        operations: [CREATE, UPDATE]
      - apiGroups: [karpenter.azure.com]
        apiVersions: [v1beta1]
        resources: [aksnodeclasses]
        operations: [CREATE, UPDATE]
