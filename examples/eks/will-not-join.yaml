# eksctl accepts this file, and the group's kubelet exits at start.
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig
metadata: {name: shop, region: us-west-2, version: "1.34"}
nodeGroups:
  - name: builds
    instanceType: c7i.2xlarge
    kubeletExtraConfig:
      imageGCHighThresholdPercent: 70
