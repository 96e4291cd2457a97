use nodesmith_model::{Delivery, Layer};
use serde_json::json;

use crate::support::*;

#[test]
fn labels_that_a_kubelet_may_not_set() {
    let with = |labels| node("1.34", &format!("node-labels={labels}"), json!({}));
    assert_clean(&with("a.node.kubernetes.io/b=1.30,kubernetes.io/os=linux,x-k8s.io/a=,k8s.io=1"));
    assert_one(&with("a.k8s.io/b=1"), "error[restricted-label]…`a.k8s.io/b`");

    let mut node = with("node-role.kubernetes.io/batch=true");
    assert_one(&node, "error[restricted-label]…`node.kubernetes.io/batch`");
    let settings = std::mem::take(&mut node.kubelet.payload);
    node.kubelet.above.push(Layer::new(Delivery::Controller, settings));
    assert_clean(&node);
}

#[test]
fn a_syntax_fault_is_named() {
    for (flag, expected) in [
        ("node-labels=owner=me@example.com".to_owned(), "label-syntax]…holds `@`"),
        ("node-labels=Example.com/a=1".to_owned(), "label-syntax]…not a DNS name"),
        ("node-labels=a/b/c=1".to_owned(), "label-syntax]…has a name that holds `/`"),
        (format!("node-labels=a={}", "x".repeat(64)), "label-syntax]…64 characters"),
        ("register-with-taints=a=-1:NoSchedule".to_owned(), "taint-syntax]…start and end"),
        ("register-with-taints=a=1:NoExecute,a=2:NoExecute".to_owned(), "taint-syntax]…twice"),
    ] {
        assert_one(&node("1.34", &flag, json!({})), expected);
    }
    let taint = json!({"registerWithTaints": [{"key": "a", "effect": "NO_SCHEDULE"}]});
    assert_one(&node("1.34", "", taint), "taint-syntax]…did you mean `NoSchedule`?");
}

#[test]
fn pods_may_be_allowed_namespaced_sysctls_only() {
    let with = |list| node("1.34", &format!("allowed-unsafe-sysctls={list}"), json!({}));
    assert_clean(&with("net.*,kernel.msg*,kernel.sem,fs.mqueue.msg_max,net/core/somaxconn"));
    for wrong in ["vm.max_map_count", "kernel.*", "net*", "*", "kernel.shmx"] {
        assert_one(&with(wrong), "error[unsafe-sysctl]…no kernel namespace");
    }
    assert_one(&with("net.*.foo"), "error[unsafe-sysctl]…not a kernel parameter");
}

#[test]
fn the_nodes_own_sysctls() {
    let with = |name, value: &str| {
        let mut node = node("1.34", "protect-kernel-defaults=true", json!({}));
        node.system.sysctls.set(name, written::<String>(value));
        node
    };
    assert_clean(&with("net.ipv4.ip_local_port_range", "32768 60999"));
    assert_one(&with("vm swappiness", "1"), "error[sysctl-syntax]");
    assert_one(&with("kernal.pid_max", "1"), "warning[sysctl-syntax]…`kernel`?");
    assert_one(&with("vm.swappiness", "1\nkernel.panic=0"), "error[…not one line");
    assert_one(&with("vm.overcommit_memory", "2"), "error[kubelet-conflict]…insist on 1");
}
