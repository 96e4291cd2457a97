//! The whole pipeline, through the library and the command line.
#![cfg(test)]

mod aks;
mod diff;
mod cli;
mod eksctl;
mod explain;
mod karpenter_aws;
mod rules;
mod secrets;
