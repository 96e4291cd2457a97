#![cfg(test)]

mod capacity;
mod cluster;
mod containerd;
mod kubelet;
mod names;
mod real_kubelet;
mod shell;
mod support;
