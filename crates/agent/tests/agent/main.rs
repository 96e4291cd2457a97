//! The agent on an image's folder. What needs a running node is tested in the lab.
//!
//! Every run here has `--root`, with which the agent starts nothing and opens no connection.
#![cfg(test)]

mod image;
mod provision;
mod wait;
