#![cfg(test)]

mod documents;
mod encoders;
