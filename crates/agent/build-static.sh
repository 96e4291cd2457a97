#!/usr/bin/env bash
# Builds the static agent for this machine's architecture, and prints its path.
set -euo pipefail
cd "$(dirname "$0")/../.."
# With a target named, the flag does not reach build scripts and macros.
target=$(rustc --print host-tuple)
RUSTFLAGS='-C target-feature=+crt-static' \
  cargo build --locked --profile agent --target "$target" --package nodesmith-agent
echo "target/$target/agent/nodesmith-agent"
