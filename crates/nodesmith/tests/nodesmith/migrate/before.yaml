# The shop's nodes.
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig
metadata: {name: shop, region: us-west-2}
nodeGroups:
  - name: web
    amiFamily: "AmazonLinux2"  # until the move
    instanceType: m5.xlarge
    labels: {tier: web}
    taints: {a: "b:NoSchedule"}
    preBootstrapCommands:
      - echo first # of three
    # Dense nodes.
    overrideBootstrapCommand: | # see the wiki
      #!/bin/bash
      source /var/lib/cloud/scripts/eksctl/bootstrap.helper.sh
      echo second
      /etc/eks/bootstrap.sh shop --use-max-pods false --local-disks raid0 \
        --kubelet-extra-args "--node-labels=${NODE_LABELS},x=y --register-with-taints=${NODE_TAINTS},c=d:NoExecute --max-pods=50 --kube-reserved cpu=100m"
      echo third

    volumeSize: 50
  - overrideBootstrapCommand: |
      source /var/lib/cloud/scripts/eksctl/bootstrap.helper.sh
      /etc/eks/bootstrap.sh "$CLUSTER_NAME" --kubelet-extra-args "$KUBELET_EXTRA_ARGS"
    name: plain
    maxPodsPerNode: 20
    amiFamily: AmazonLinux2
  - name: quoted
    amiFamily: AmazonLinux2
    overrideBootstrapCommand: "/etc/eks/bootstrap.sh shop --kubelet-extra-args --v=4; echo done"
  - {name: flow, amiFamily: AmazonLinux2, overrideBootstrapCommand: "echo hi\n/etc/eks/bootstrap.sh shop"}
  - name: other
    amiFamily: Ubuntu2404
managedNodeGroups:
  - name: managed
    amiFamily: amazonlinux2
    maxPodsPerNode: 20
    preBootstrapCommands: [yum install -y htop]
