//! The commands that reach a cloud, against servers on loopback.
#![cfg(test)]

mod aws;
mod azure_faults;
mod azure_launch;
mod azure_login;
mod moto;
mod sandbox;
mod server;
mod stand_in;
