# nodesmith render examples/aks/karpenter.yaml --cluster examples/aks/cluster.json
apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: general
spec:
  template:
    metadata:
      labels:
        team: storefront
    spec:
      nodeClassRef:
        group: karpenter.azure.com
        kind: AKSNodeClass
        name: default
      startupTaints:
        - key: node.cilium.io/agent-not-ready
          value: "true"
          effect: NoExecute
      requirements:
        - key: karpenter.azure.com/sku-name
          operator: In
          values: [Standard_D4s_v3]
        - key: karpenter.sh/capacity-type
          operator: In
          values: [on-demand]
        - key: topology.kubernetes.io/zone
          operator: In
          values: [westeurope-1]
---
apiVersion: karpenter.azure.com/v1beta1
kind: AKSNodeClass
metadata:
  name: default
spec:
  imageFamily: Ubuntu
  osDiskSizeGB: 100
  maxPods: 110
  tags:
    cost/centre: "42"
  kubelet:
    podPidsLimit: 4096
  linuxOSConfig:
    sysctls:
      vmMaxMapCount: 262144
# Karpenter writes the status. Without one, pass --image.
status:
  images:
    - id: /CommunityGalleries/AKSUbuntu-38d80f77-467a-481f-a8d4-09b6d4220bd2/images/2404gen2containerd/versions/202607.09.0
      requirements:
        - key: kubernetes.io/arch
          operator: In
          values: [amd64]
        - key: karpenter.azure.com/sku-hyperv-generation
          operator: In
          values: ["2"]
