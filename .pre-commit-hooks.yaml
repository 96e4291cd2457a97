- id: nodesmith-check
  name: nodesmith check
  description: Say why a node would not join its cluster.
  language: python
  entry: nodesmith check --allow no-pool --as-found
  types_or: [yaml, json]
  # Karpenter resources are paired across files, so all go to one run.
  require_serial: true
