#!/bin/sh
# Prepares a container to be a node, and becomes its systemd.
set -e
# /proc/sys is read-only here. The kubelet insists on setting these, so it gets plain files.
mkdir /run/sysctl
for name in kernel/panic kernel/panic_on_oops vm/overcommit_memory vm/panic_on_oom \
  kernel/keys/root_maxkeys kernel/keys/root_maxbytes; do
  cat "/proc/sys/$name" >"/run/sysctl/${name##*/}"
  mount --bind "/run/sysctl/${name##*/}" "/proc/sys/$name"
done
# The cgroup namespace shows only this node's own subtree, which nspawn mounts read-only on v1.
for folder in /sys/fs/cgroup/*/; do
  if mountpoint -q "$folder"; then mount -o remount,bind,rw "$folder"; fi
done
# The kubelet's OOM watcher must be able to open it.
ln -sf /dev/null /dev/kmsg
mount --make-rshared /
exec /lib/systemd/systemd
