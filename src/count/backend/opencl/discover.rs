//! Finds the OpenCL devices of all platforms, and ranks them.

use std::fmt;

use opencl3::device::{CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU, Device};
use opencl3::error_codes::{ClError, DLOPEN_RUNTIME_LOAD_FAILED};
use opencl3::platform::{Platform, get_platforms};

use crate::error::{Error, Result};
use crate::platform::keeping_signal_handlers;
use crate::settings::BackendChoice;

/// From the worst to the best.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum DeviceKind {
    Cpu,
    Accelerator,
    Gpu,
}

#[derive(Debug, Clone)]
pub(crate) struct DeviceInfo {
    pub device: Device,
    pub name: String,
    pub platform: String,
    pub driver: String,
    pub kind: DeviceKind,
    pub compute_units: u32,
    pub memory_bytes: u64,
    pub largest_buffer_bytes: u64,
    pub shares_host_memory: bool,
    /// Whether its OpenCL C 3.0 can multiply four pairs of bytes and add them up in one step.
    pub has_dot_product: bool,
}

impl DeviceInfo {
    pub fn is_pocl(&self) -> bool {
        self.platform == "Portable Computing Language"
    }
}

/// The devices that the kernels can run on, in the order in which `--backend opencl:N` numbers
/// them.
#[derive(Debug, Default)]
pub(crate) struct Survey {
    pub devices: Vec<DeviceInfo>,
    library_is_missing: bool,
}

impl Survey {
    /// Empty and failing platforms are normal, and are passed over.
    pub fn take() -> Self {
        // Some drivers crash when several threads are the first to ask at once.
        static ONE_AT_A_TIME: parking_lot::Mutex<()> = parking_lot::Mutex::new(());
        let _turn = ONE_AT_A_TIME.lock();
        // Drivers that are built on LLVM take over most signals as they start.
        keeping_signal_handlers(|| keeping_variable("OCL_ICD_FILENAMES", Self::ask_drivers))
    }

    fn ask_drivers() -> Self {
        match get_platforms() {
            Ok(platforms) => {
                Self { devices: platforms.iter().flat_map(devices_of).collect(), ..Self::default() }
            }
            Err(ClError(code)) => {
                Self { library_is_missing: code == DLOPEN_RUNTIME_LOAD_FAILED, ..Self::default() }
            }
        }
    }

    /// A GPU before anything else, one with its own memory before a built-in one, then the larger.
    pub fn best(&self) -> Result<&DeviceInfo> {
        let rank = |info: &&DeviceInfo| (info.kind, !info.shares_host_memory, info.compute_units);
        self.devices.iter().rev().max_by_key(rank).ok_or_else(|| {
            Error::device(match self.library_is_missing {
                true => "OpenCL is not installed",
                false => "no OpenCL driver reports a device",
            })
        })
    }

    pub fn best_gpu(&self) -> Result<&DeviceInfo> {
        let best = self.best()?;
        if best.kind == DeviceKind::Gpu {
            Ok(best)
        } else {
            Err(Error::device("no OpenCL device is a GPU"))
        }
    }

    /// The device that `--backend` means, where it means one.
    pub fn chosen(&self, choice: BackendChoice) -> Result<&DeviceInfo> {
        match choice {
            BackendChoice::OpenCl(None) => self.best(),
            BackendChoice::OpenCl(Some(number)) => self.numbered(number),
            _ => self.best_gpu(),
        }
    }

    fn numbered(&self, number: usize) -> Result<&DeviceInfo> {
        self.best()?;
        self.devices.get(number).ok_or_else(|| {
            let last = self.devices.len() - 1;
            Error::settings(format!("there is no OpenCL device {number}: they go from 0 to {last}"))
        })
    }
}

/// The loader that comes with CUDA cuts its list of drivers after the first, in the environment
/// itself. Programs that are started later, such as Dask's workers, would then miss the GPU.
fn keeping_variable<T>(name: &str, work: impl FnOnce() -> T) -> T {
    let before = std::env::var_os(name);
    let outcome = work();
    if let Some(before) = before.filter(|it| std::env::var_os(name).is_some_and(|now| now != *it)) {
        // SAFETY: the variable exists, so the C library exchanges one pointer, and neither moves
        // the table nor frees a string that another thread may be reading.
        unsafe { std::env::set_var(name, before) };
    }
    outcome
}

fn devices_of(platform: &Platform) -> Vec<DeviceInfo> {
    let ids = platform.get_devices(CL_DEVICE_TYPE_ALL).unwrap_or_default();
    ids.into_iter().filter_map(|id| describe(platform, Device::new(id)).ok().flatten()).collect()
}

fn describe(platform: &Platform, device: Device) -> Result<Option<DeviceInfo>, ClError> {
    if !(device.available()? && device.compiler_available()? && device.endian_little()?) {
        return Ok(None);
    }
    let kind = match device.dev_type()? {
        // Simulators claim every type.
        kinds if kinds & CL_DEVICE_TYPE_CPU != 0 => DeviceKind::Cpu,
        kinds if kinds & CL_DEVICE_TYPE_GPU != 0 => DeviceKind::Gpu,
        _ => DeviceKind::Accelerator,
    };
    Ok(Some(DeviceInfo {
        device,
        name: device.name()?.trim().to_owned(),
        platform: platform.name()?,
        driver: device.driver_version()?,
        kind,
        compute_units: device.max_compute_units()?,
        memory_bytes: device.global_mem_size()?,
        largest_buffer_bytes: device.max_mem_alloc_size()?,
        shares_host_memory: device.host_unified_memory().unwrap_or(false),
        // A device of before OpenCL 3.0 has no list of features.
        has_dot_product: (device.opencl_c_features().unwrap_or_default().iter())
            .any(|it| it.name.starts_with(b"__opencl_c_integer_dot_product_input_4x8bit_packed")),
    }))
}

impl fmt::Display for DeviceKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Cpu => "CPU",
            Self::Accelerator => "accelerator",
            Self::Gpu => "GPU",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn device(name: &str, kind: DeviceKind, shares_host_memory: bool, units: u32) -> DeviceInfo {
        DeviceInfo {
            device: Device::new(std::ptr::null_mut()),
            name: name.into(),
            platform: String::new(),
            driver: String::new(),
            kind,
            compute_units: units,
            memory_bytes: 0,
            largest_buffer_bytes: 0,
            shares_host_memory,
            has_dot_product: false,
        }
    }

    #[test]
    fn a_graphics_card_is_preferred_wherever_it_is_listed() {
        let mut survey = Survey::default();
        survey.devices.push(device("pocl", DeviceKind::Cpu, true, 256));
        assert_eq!(survey.best().unwrap().name, "pocl");
        assert!(survey.best_gpu().is_err());
        survey.devices.push(device("built in", DeviceKind::Gpu, true, 96));
        survey.devices.push(device("card", DeviceKind::Gpu, false, 20));
        survey.devices.push(device("its twin", DeviceKind::Gpu, false, 20));
        assert_eq!(survey.best_gpu().unwrap().name, "card");
    }

    #[test]
    #[cfg(unix)]
    fn a_variable_that_the_loader_cuts_is_put_back() {
        // Cargo or a shell sets these, and no other test reads them.
        let known = ["CARGO_PKG_LICENSE", "PWD"].map(|it| Some((it, std::env::var_os(it)?)));
        let (name, before) = known.into_iter().flatten().next().unwrap();
        // SAFETY: as above.
        keeping_variable(name, || unsafe { std::env::set_var(name, "cut") });
        assert_eq!(std::env::var_os(name), Some(before));
    }
}
