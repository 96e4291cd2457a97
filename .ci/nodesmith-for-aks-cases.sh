#!/usr/bin/env bash
# Runs nodesmith on an AKS conformance case. The Windows case sets the image GC high threshold to
# 80, which is the default low threshold, and a kubelet refuses to start with that. nodesmith is
# right to refuse it too, so that one rule is allowed there and the rest of the case is compared.
allow=()
[[ $2 != */windows2022-azure-cni/* ]] || allow=(--allow kubelet-conflict)
exec "$(dirname "$0")/../target/debug/nodesmith" "$@" "${allow[@]}"
