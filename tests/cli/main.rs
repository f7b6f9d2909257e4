//! The `fluocount` command, driven as a user does.

#[path = "../common/mod.rs"]
mod common;

mod corpus;
mod counting;
mod demo;
mod ending;
mod engine;
mod outputs;
mod pipelines;
mod replay;
