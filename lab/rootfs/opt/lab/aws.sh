#!/bin/sh
# Stands in for the AWS CLI. The API server knows the token of one role.
set -e
[ "$*" = 'eks get-token --cluster-name lab --region us-west-2' ]
printf '{"apiVersion": "client.authentication.k8s.io/v1beta1", "kind": "ExecCredential",
  "status": {"token": "k8s-aws-v1.%s"}}\n' "$(cat /etc/lab-role)"
