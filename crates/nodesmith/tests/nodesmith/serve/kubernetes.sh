#!/usr/bin/env bash
# Installs the manifests in a real API server and applies resources through the webhook.
# kubernetes.rs runs it in namespaces of its own, in a folder with those resources.
set -euo pipefail
nodesmith=$1 deploy=$2
export KUBECONFIG=$PWD/kubeconfig KUBECACHEDIR=$PWD/cache
unset {http,https}_proxy {HTTP,HTTPS}_PROXY
trap '[[ $? == 0 ]] || tail -n 20 ./*.log' EXIT

eventually() {
  for _ in {1..150}; do
    "$@" &>attempt.log && return
    sleep 0.2
  done
  echo "never succeeded: $*"
  return 1
}

# certify NAME SUBJECT ALTERNATIVE_NAME
certify() {
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -subj "$2" \
    -addext "subjectAltName=$3" -out "$1.crt" -keyout "$1.key" 2>openssl.log
}

start_api_server() {
  ip link set lo up
  certify api /CN=api IP:127.0.0.1
  certify admin /CN=admin/O=system:masters DNS:admin
  etcd --data-dir etcd &>etcd.log &
  kube-apiserver --etcd-servers=http://127.0.0.1:2379 --bind-address=127.0.0.1 \
    --advertise-address=127.0.0.1 --endpoint-reconciler-type=none \
    --service-cluster-ip-range=10.96.0.0/16 --client-ca-file=admin.crt \
    --tls-cert-file=api.crt --tls-private-key-file=api.key \
    --service-account-key-file=api.crt --service-account-signing-key-file=api.key \
    --service-account-issuer=https://kubernetes.default.svc &>apiserver.log &
  kubectl config set-cluster test --server=https://127.0.0.1:6443 --certificate-authority=api.crt
  kubectl config set-credentials test --client-certificate=admin.crt --client-key=admin.key
  kubectl config set-context test --cluster=test --user=test
  kubectl config use-context test
  eventually kubectl get --raw /readyz
}

# No kubelet runs the pods, so the service's address is put on loopback and the server started
# there, with the deployment's own arguments.
start_webhook() {
  local address arguments
  address=$(kubectl get service nodesmith -n nodesmith -o jsonpath='{.spec.clusterIP}')
  ip address replace "$address/32" dev lo
  mapfile -t arguments < <(kubectl get deployment nodesmith -n nodesmith -o json |
    jq --raw-output --arg listen "--listen=$address:443" \
      '.spec.template.spec.containers[0].args[] | sub("=/tls/"; "=") | sub("--listen=.*"; $listen)')
  "$nodesmith" "${arguments[@]}" 2>nodesmith.log &
  webhook=$!
}

admitted() { kubectl --warnings-as-errors "$@"; }

warned() {
  kubectl "${@:2}" 2>said.log
  grep "^Warning: .*$1" said.log
}

refused() {
  ! kubectl "${@:2}" 2>said.log && grep "denied the request: $1" said.log
}

start_api_server
admitted apply -f definitions.json
kubectl wait --for=condition=Established -f definitions.json

# The namespace asks for the restricted pod security standard, so a deployment below it would warn.
admitted apply --kustomize "$deploy"
certify tls /CN=nodesmith DNS:nodesmith.nodesmith.svc
admitted patch validatingwebhookconfiguration nodesmith --type json --patch "$(jq -Rs \
  '[{op: "add", path: "/webhooks/0/clientConfig/caBundle", value: @base64}]' tls.crt)"

start_webhook
eventually refused '' apply --dry-run=server -f bad-pool.json
admitted apply -f good-pool.json -f good-ec2.json -f good-aks.json
warned 'spec.kubelet.podsPerCore: Bottlerocket has no' apply -f doubtful-ec2.json
refused 'spec.template.metadata.labels.team: .*store front' apply -f bad-pool.json
refused spec.kubelet.imageGC apply -f bad-ec2.json
refused spec.kubelet.imageGC apply --server-side -f bad-aks.json
bad_label='{"spec": {"template": {"metadata": {"labels": {"owner": "a b"}}}}}'
refused spec.template.metadata.labels.owner patch nodepool good-pool --type merge -p "$bad_label"
jq '.metadata = {generateName: "pool-"}' good-pool.json | admitted create --dry-run=server -f -
jq '.metadata.labels["nodesmith/ignore"] = "true"' bad-ec2.json | admitted apply -f -

# An outage blocks nothing, and what got in meanwhile can still be managed.
kill "$webhook"
wait "$webhook"
admitted apply -f bad-pool.json
start_webhook
eventually refused '' apply --dry-run=server -f bad-aks.json
patch=(patch nodepool bad-pool --type merge)
warned 'from before this change' "${patch[@]}" -p '{"spec": {"weight": 5}}'
refused spec.template.metadata.labels.owner "${patch[@]}" -p "$bad_label"
admitted "${patch[@]}" --subresource status -p '{"status": {"nodes": 3}}'
admitted "${patch[@]}" -p '{"metadata": {"finalizers": ["karpenter.sh/termination"]}}'
admitted delete nodepool bad-pool --wait=false
admitted "${patch[@]}" -p '{"metadata": {"finalizers": null}}'
[[ $(kubectl get nodepools -o name) == nodepool.karpenter.sh/good-pool ]]
