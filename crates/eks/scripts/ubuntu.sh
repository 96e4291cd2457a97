#!/bin/bash
set -e
# shellcheck source=/dev/null
source /var/lib/cloud/scripts/eksctl/bootstrap.helper.sh

/etc/eks/bootstrap.sh "$CLUSTER_NAME" --dns-cluster-ip "$CLUSTER_DNS" --kubelet-extra-args "$KUBELET_EXTRA_ARGS"

merge_kubelet_config "$KUBELET_EXTRA_CONFIG"
snap restart kubelet-eks
