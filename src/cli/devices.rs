//! `fluocount devices`.

use std::fmt::Write;

use crate::count::backend::cpu::Cpu;
use crate::count::backend::opencl::Survey;
use crate::workers::cores;

pub(super) fn list() -> String {
    let survey = Survey::take();
    let mut text = format!("{:<10}{}\n", "cpu", Cpu::describe(cores()));
    for (number, device) in survey.devices.iter().enumerate() {
        let memory = if device.shares_host_memory { "shared with the host" } else { "of its own" };
        let _ = writeln!(
            text,
            "{:<10}{} ({}, {} compute units, {:.1} GiB {memory})\n{:<10}{}, driver {}",
            format!("opencl:{number}"),
            device.name,
            device.kind,
            device.compute_units,
            device.memory_bytes as f64 / f64::from(1 << 30),
            "",
            device.platform,
            device.driver,
        );
    }
    text + &match survey.best_gpu() {
        Ok(gpu) => format!("\nauto picks {}, the best GPU.", gpu.name),
        Err(why) => {
            format!("\nauto picks the CPU, because {why}. A GPU needs its maker's OpenCL driver.")
        }
    }
}
