# kubectl apply --kustomize deploy
# The pods start once the secret nodesmith-tls exists: see docs/serve.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - server.yaml
  - webhook.yaml
images:
  # Replace newName and newTag with those of the image that you have built and pushed.
  - {name: nodesmith, newName: nodesmith, newTag: 0.1.0}
