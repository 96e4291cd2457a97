# The shop's nodes.
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig
metadata: {name: shop, region: us-west-2}
nodeGroups:
  - name: web
    amiFamily: "AmazonLinux2023"  # until the move
    instanceType: m5.xlarge
    labels: {tier: web}
    taints: {a: "b:NoSchedule"}
    preBootstrapCommands:
      - echo first # of three
      - |
        #!/bin/bash
        set -euo pipefail
        echo second
        echo third
    # Dense nodes.
    overrideBootstrapCommand: | # see the wiki
      apiVersion: node.eks.aws/v1alpha1
      kind: NodeConfig
      spec:
        instance:
          localStorage:
            strategy: RAID0
        kubelet:
          config:
            maxPods: 50
          flags:
          - --node-labels=x=y
          - --register-with-taints=a=b:NoSchedule,c=d:NoExecute
          - --kube-reserved=cpu=100m

    volumeSize: 50
  - name: plain
    maxPodsPerNode: 20
    amiFamily: AmazonLinux2023
  - name: quoted
    amiFamily: AmazonLinux2023
    preBootstrapCommands:
      - |-
        true; echo done
    overrideBootstrapCommand: |
      apiVersion: node.eks.aws/v1alpha1
      kind: NodeConfig
      spec:
        kubelet:
          flags:
          - --v=4
  - {name: flow, amiFamily: AmazonLinux2023, "preBootstrapCommands": ["echo hi\n"]}
  - name: other
    amiFamily: Ubuntu2404
managedNodeGroups:
  - name: managed
    amiFamily: AmazonLinux2023
    maxPodsPerNode: 20
    preBootstrapCommands: [yum install -y htop]
