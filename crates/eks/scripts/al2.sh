#!/bin/bash
set -e
# shellcheck source=/dev/null
source /var/lib/cloud/scripts/eksctl/bootstrap.helper.sh

options=(--apiserver-endpoint "$API_SERVER_URL" --b64-cluster-ca "$B64_CLUSTER_CA")
options+=(--dns-cluster-ip "$CLUSTER_DNS" --container-runtime "$CONTAINER_RUNTIME")
if [[ -v ENABLE_LOCAL_OUTPOST ]]; then
  options+=(--enable-local-outpost true --cluster-id "$CLUSTER_ID")
fi
# Given an endpoint and a CA, bootstrap.sh does not look up the IP family.
if [[ -v SERVICE_IPV6_CIDR ]]; then
  options+=(--ip-family ipv6 --service-ipv6-cidr "$SERVICE_IPV6_CIDR")
fi
/etc/eks/bootstrap.sh "$CLUSTER_NAME" "${options[@]}" --kubelet-extra-args "$KUBELET_EXTRA_ARGS"

merge_kubelet_config "$KUBELET_EXTRA_CONFIG"
systemctl daemon-reload
systemctl restart kubelet
