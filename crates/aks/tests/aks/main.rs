#![cfg(test)]

mod agentbaker;
mod any_text;
mod faults;
mod linux_node;
mod modes;
mod node_config;
mod support;
mod windows;
