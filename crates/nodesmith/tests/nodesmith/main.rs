//! The whole pipeline, through the library and the command line.
#![cfg(test)]

mod karpenter_aws;
