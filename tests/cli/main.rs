//! The `fluocount` command, driven as a user does.

#[path = "../common/mod.rs"]
mod common;

mod assays;
mod cells;
mod classes;
mod corpus;
mod correction;
mod counting;
mod demo;
#[cfg(unix)]
mod docs;
#[cfg(target_os = "linux")]
mod drivers;
mod ending;
mod engine;
mod events;
mod exports;
mod findings;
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
mod plain;
mod quality;
mod replay;
mod report;
#[cfg(unix)]
mod rescue;
mod resume;
mod spots;
mod stacks;
mod summarize;
mod teach;
mod teach_model;
mod thresholds;
mod time_lapse;
mod totals;
mod tracks;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;
