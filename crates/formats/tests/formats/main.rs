#![cfg(test)]

mod documents;
mod encoders;
mod scripts;
