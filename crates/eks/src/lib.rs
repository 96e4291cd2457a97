//! Amazon EKS: its input formats, and the user data of each operating system.

pub mod catalog;
