//! The `fluocount` command, driven as a user does.

#[path = "../common/mod.rs"]
mod common;

mod classes;
mod corpus;
mod correction;
mod counting;
mod demo;
mod ending;
mod engine;
mod events;
mod flow;
mod objects;
mod outputs;
mod pipelines;
mod replay;
mod resume;
mod stacks;
mod thresholds;
