# For a cluster with cert-manager: it makes the secret nodesmith-tls, and renews it.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: nodesmith
  namespace: nodesmith
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: nodesmith
  namespace: nodesmith
spec:
  secretName: nodesmith-tls
  dnsNames: [nodesmith.nodesmith.svc]
  privateKey: {algorithm: ECDSA}
  issuerRef: {name: nodesmith}
