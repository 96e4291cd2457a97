apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig
metadata:
  name: shop
  region: us-west-2
  version: "1.34"

nodeGroups:
  - name: web
    instanceType: m7i.xlarge
    labels: {tier: web}
    kubeletExtraConfig:
      systemReserved: {cpu: 100m, memory: 256Mi}
      imageGCHighThresholdPercent: 75
      imageGCLowThresholdPercent: 60

  - name: search
    amiFamily: Ubuntu2404
    instanceType: r7g.2xlarge
    volumeSize: 200
    taints:
      dedicated: search:NoSchedule
    preBootstrapCommands:
      - sysctl -w vm.max_map_count=262144

  - name: edge
    amiFamily: Bottlerocket
    instanceType: c7g.large
    bottlerocket:
      settings:
        kernel: {lockdown: integrity}

  - name: reports
    amiFamily: WindowsServer2022CoreContainer
    instanceType: m6i.xlarge
    taints:
      - {key: os, value: windows, effect: NoSchedule}

managedNodeGroups:
  - name: batch
    instanceTypes: [m6i.2xlarge, m6a.2xlarge]
    spot: true
    maxPodsPerNode: 40
    labels: {tier: batch}
    taints:
      - {key: spot, value: "true", effect: PreferNoSchedule}
