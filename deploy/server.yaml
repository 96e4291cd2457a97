apiVersion: apps/v1
kind: Deployment
metadata:
  name: nodesmith
  namespace: nodesmith
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: nodesmith}
  template:
    metadata:
      labels: {app.kubernetes.io/name: nodesmith}
    spec:
      # It never calls the API server.
      automountServiceAccountToken: false
      enableServiceLinks: false
      nodeSelector: {kubernetes.io/os: linux}
      # The pause before SIGTERM, and a request's head, body and work of 10 seconds each.
      terminationGracePeriodSeconds: 40
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: nodesmith}
      containers:
        - name: nodesmith
          image: nodesmith
          args:
            - serve
            - --listen=[::]:8443
            - --tls-cert=/tls/tls.crt
            - --tls-key=/tls/tls.key
            # Add your cluster's version for the checks that depend on it:
            # - --kubernetes-version=1.34
          ports:
            - {name: https, containerPort: 8443}
          readinessProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            periodSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            timeoutSeconds: 5
          lifecycle:
            # The service sends new connections for a moment after a pod is told to stop.
            preStop:
              sleep: {seconds: 5}
          resources:
            requests: {cpu: 50m, memory: 32Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tls, mountPath: /tls, readOnly: true}
      volumes:
        - name: tls
          secret: {secretName: nodesmith-tls, defaultMode: 0440}
---
apiVersion: v1
kind: Service
metadata:
  name: nodesmith
  namespace: nodesmith
spec:
  selector: {app.kubernetes.io/name: nodesmith}
  ports:
    - {name: https, port: 8443, targetPort: https}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: nodesmith
  namespace: nodesmith
spec:
  maxUnavailable: 1
  # Pods that are down must not hold up a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: nodesmith}
