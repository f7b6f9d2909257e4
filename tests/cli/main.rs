//! The `fluocount` command, driven as a user does.

#[path = "../common/mod.rs"]
mod common;

mod assays;
mod classes;
mod corpus;
mod correction;
mod counting;
mod demo;
mod docs;
mod ending;
mod engine;
mod events;
mod fixtures;
mod flow;
mod help;
mod labels;
mod library;
mod losses;
mod model;
mod objects;
mod outputs;
mod pipelines;
mod quality;
mod replay;
mod report;
mod resume;
mod stacks;
mod summarize;
mod teach;
mod thresholds;
mod tracks;
