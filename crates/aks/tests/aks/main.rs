#![cfg(test)]

mod agentbaker;
mod any_text;
mod arm;
mod faults;
mod karpenter;
mod linux_node;
mod modes;
mod node_config;
mod support;
mod windows;
