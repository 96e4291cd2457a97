#!/bin/bash
# Source this to get the node's settings as shell variables.
# shellcheck disable=SC2034
set -euo pipefail

# shellcheck source=/dev/null
source /etc/eksctl/kubelet.env
: "${CLUSTER_DNS:=}" "${NODE_TAINTS:=}" "${MAX_PODS:=}" "${CONTAINER_RUNTIME:=dockerd}"

imds() {
  curl --silent --show-error --retry 5 "${@:2}" "http://169.254.169.254/latest/$1"
}
get_metadata() {
  imds "meta-data/$1" -H "X-aws-ec2-metadata-token: $TOKEN" "${@:2}"
}
TOKEN=$(imds api/token --fail -X PUT -H 'X-aws-ec2-metadata-token-ttl-seconds: 600')
INSTANCE_ID=$(get_metadata instance-id --fail)
INSTANCE_LIFECYCLE=$(get_metadata instance-life-cycle --fail)

NODE_LABELS+=",node-lifecycle=$INSTANCE_LIFECYCLE,alpha.eksctl.io/instance-id=$INSTANCE_ID"
KUBELET_ARGS=(
  "--node-labels=$NODE_LABELS"
  ${NODE_TAINTS:+"--register-with-taints=$NODE_TAINTS"}
  ${MAX_PODS:+"--max-pods=$MAX_PODS"}
)
KUBELET_EXTRA_ARGS=${KUBELET_ARGS[*]}

KUBELET_CONFIG=/etc/kubernetes/kubelet/kubelet-config.json
KUBELET_EXTRA_CONFIG=/etc/eksctl/kubelet-extra.json
TMP_KUBE_CONF=/etc/eksctl/kubelet-config.tmp
merge_kubelet_config() {
  jq --slurp 'reduce .[] as $layer ({}; . * $layer)' "$KUBELET_CONFIG" "$1" >"$TMP_KUBE_CONF"
  mv "$TMP_KUBE_CONF" "$KUBELET_CONFIG"
}
