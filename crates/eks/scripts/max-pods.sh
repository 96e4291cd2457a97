#!/bin/bash
# EKS calls bootstrap.sh after this part, with a --max-pods of its own. The last one counts.
set -e
addition='KUBELET_EXTRA_ARGS+=" --max-pods=@MAX_PODS@"'
sed -i "/^KUBELET_EXTRA_ARGS=/a $addition" /etc/eks/bootstrap.sh
grep -qF "$addition" /etc/eks/bootstrap.sh
