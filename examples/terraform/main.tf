# Two managed node groups with launch templates. `batch` has a label that no kubelet may set.
# See docs/payloads.md.

terraform {
  required_providers {
    aws = { source = "hashicorp/aws" }
  }
}

variable "node_role_arn" {
  type = string
}

variable "subnet_ids" {
  type = list(string)
}

locals {
  labels = {
    web   = "tier=web"
    batch = "tier=batch,node-role.kubernetes.io/batch=true"
  }
}

resource "aws_launch_template" "nodes" {
  for_each = local.labels

  name_prefix = "shop-${each.key}-"
  # EKS adds the cluster's details, so this NodeConfig is rightly partial.
  user_data = base64encode(<<-EOT
    MIME-Version: 1.0
    Content-Type: multipart/mixed; boundary="//"

    --//
    Content-Type: application/node.eks.aws

    apiVersion: node.eks.aws/v1alpha1
    kind: NodeConfig
    spec:
      kubelet:
        flags:
          - --node-labels=${each.value}

    --//--
  EOT
  )
}

resource "aws_eks_node_group" "nodes" {
  for_each = local.labels

  cluster_name    = "shop"
  node_group_name = each.key
  node_role_arn   = var.node_role_arn
  subnet_ids      = var.subnet_ids
  version         = "1.34"
  ami_type        = "AL2023_x86_64_STANDARD"
  instance_types  = ["m6i.xlarge"]

  launch_template {
    id      = aws_launch_template.nodes[each.key].id
    version = aws_launch_template.nodes[each.key].latest_version
  }

  scaling_config {
    min_size     = 1
    desired_size = 2
    max_size     = 5
  }
}
