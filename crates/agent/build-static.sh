#!/usr/bin/env bash
# Builds the static agent for this machine's architecture, and prints its path.
set -euo pipefail
cd "$(dirname "$0")/../.."
# A panic aborts, so nothing unwinds. Packed relocations need glibc 2.36 on this machine.
flags=(-C target-feature=+crt-static -C force-unwind-tables=no
  -C 'link-arg=-Wl,-z,pack-relative-relocs,--no-eh-frame-hdr')
# With a target named, the flags do not reach build scripts and macros.
target=$(rustc --print host-tuple)
# Only there is the linker LLD, which can fold identical functions.
if [[ $target == x86_64-* ]]; then flags+=(-C 'link-arg=-Wl,--icf=all'); fi
RUSTFLAGS=${flags[*]} cargo build --locked --profile agent --target "$target" --package nodesmith-agent
echo "${CARGO_TARGET_DIR:-target}/$target/agent/nodesmith-agent"
