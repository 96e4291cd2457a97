#!/usr/bin/env bash
# Builds what a release ships into the folder given, for this machine's architecture: an archive
# with the static program, its completions and man pages; a Python wheel; and the agent as a static
# program and a Debian package. Needs maturin and dpkg-deb.
set -euo pipefail
mkdir -p "${1:?usage: release.sh FOLDER}"
out=$(realpath "$1")
cd "$(dirname "$0")/.."
target=$(rustc --print host-tuple)
built=${CARGO_TARGET_DIR:-target}/$target/release
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

# With an explicit target, this applies to the programs and not to the compiler's plug-ins.
export RUSTFLAGS='-C target-feature=+crt-static'
maturin build --release --target "$target" --out "$out"
agent=$(crates/agent/build-static.sh)
version=$("$built/nodesmith" --version | cut -d' ' -f2)

name=nodesmith-$version-$target
install -D -t "$stage/$name" "$built/nodesmith"
install -m 644 -t "$stage/$name" LICENSE NOTICE README.md
"$built/nodesmith" man "$stage/$name/man"
mkdir "$stage/$name/completions"
for shell in bash fish powershell zsh; do
  "$built/nodesmith" completions "$shell" >"$stage/$name/completions/nodesmith.$shell"
done
tar --create --gzip --owner=0 --group=0 --file "$out/$name.tar.gz" --directory "$stage" "$name"

install "$agent" "$out/nodesmith-agent-$version-$target"
install -D -t "$stage/deb/usr/bin" "$agent"
install -D -m 644 -t "$stage/deb/usr/share/doc/nodesmith-agent" LICENSE NOTICE
install -D -m 644 /dev/stdin "$stage/deb/DEBIAN/control" <<CONTROL
Package: nodesmith-agent
Version: $version
Architecture: $(dpkg --print-architecture)
Maintainer: The nodesmith maintainers
Section: admin
Priority: optional
Description: Joins a node to its Kubernetes cluster, and says why when it cannot
CONTROL
dpkg-deb --root-owner-group --build "$stage/deb" "$out"

cd "$out" && sha256sum -- nodesmith* >SHA256SUMS
