//! The whole pipeline, through the library and the command line.
#![cfg(test)]

mod aks;
mod diff;
mod karpenter_aws;
