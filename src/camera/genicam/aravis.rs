//! Aravis's search and devices, made safe to use.
#![allow(unsafe_code, reason = "Aravis is a C library")]

use std::ffi::{CStr, CString, c_int};
use std::ops::RangeInclusive;
use std::ptr::{null, null_mut};

use parking_lot::{Mutex, MutexGuard};

use super::library::{Failure, Library, Owned, Text, library};
use super::stream::Stream;
use crate::error::{Error, Result};

/// Makes a call that ends with a `GError`, and puts that error into words.
///
/// Every use passes a live object of the class that the function takes, strings that end with a
/// zero, and outputs that outlive the call.
macro_rules! call {
    ($library:expr, $function:ident($($argument:expr),*)) => {
        checked($library, |failure| {
            // SAFETY: see the macro's description.
            unsafe { ($library.$function)($($argument,)* failure) }
        })
    };
}

fn checked<T>(library: &Library, call: impl FnOnce(Failure) -> T) -> Result<T> {
    let mut error = null_mut();
    let value = call(&raw mut error);
    if error.is_null() {
        return Ok(value);
    }
    // SAFETY: the call has handed over this error, which is freed once its message is copied.
    unsafe {
        let message = text((*error).message);
        (library.g_error_free)(error);
        Err(Error::input(message))
    }
}

/// # Safety
/// `start` must be null, or point at a string that ends with a zero.
unsafe fn text(start: Text) -> String {
    if start.is_null() {
        return String::new();
    }
    // SAFETY: the caller vouches for it.
    unsafe { CStr::from_ptr(start) }.to_string_lossy().replace(char::is_control, " ")
}

/// A name with a zero in it becomes an empty one, which nothing has.
fn c_name(name: &str) -> CString {
    CString::new(name).unwrap_or_default()
}

/// Turns on these interfaces alone. They are global, as is the list of devices, hence the lock.
fn use_interfaces(library: &Library, wanted: &[&str]) -> MutexGuard<'static, ()> {
    static LOCK: Mutex<()> = Mutex::new(());
    let guard = LOCK.lock();
    // SAFETY: the indices are in range, and the names are Aravis's own constants.
    unsafe {
        for index in 0..(library.arv_get_n_interfaces)() {
            let id = (library.arv_get_interface_id)(index);
            let is_wanted = wanted.contains(&text(id).as_str());
            (if is_wanted { library.arv_enable_interface } else { library.arv_disable_interface })(
                id,
            );
        }
    }
    guard
}

pub(super) struct FoundDevice {
    /// Usually the maker, the model and the serial number.
    pub id: String,
    pub address: String,
    pub serial: String,
    pub interface: String,
}

pub(super) fn search(interfaces: &[&str]) -> Result<Vec<FoundDevice>> {
    let library = library()?;
    let _guard = use_interfaces(library, interfaces);
    // SAFETY: the indices are in range, and the lock keeps the list and its strings as they are.
    unsafe {
        (library.arv_update_device_list)();
        let found = (0..(library.arv_get_n_devices)()).map(|index| FoundDevice {
            id: text((library.arv_get_device_id)(index)),
            address: text((library.arv_get_device_address)(index)),
            serial: text((library.arv_get_device_serial_nbr)(index)),
            interface: text((library.arv_get_device_protocol)(index)),
        });
        Ok(found.collect())
    }
}

#[derive(Clone, Copy)]
pub(super) enum FeatureType {
    Enumeration,
    Boolean,
    Command,
    Float,
    Integer,
}

/// One of a camera's named settings.
pub(super) struct Feature {
    pub kind: FeatureType,
    pub is_read_only: bool,
    /// Whether another feature, or the running stream, keeps it from being set.
    pub is_locked: bool,
}

/// An open camera.
pub(super) struct Device(Owned);

/// Calls a function of the camera, with the name of a feature if one is given.
macro_rules! ask {
    ($device:expr, $function:ident[$name:expr]($($argument:expr),*)) => {{
        let name = c_name($name);
        ask!($device, $function(name.as_ptr() $(, $argument)*))
    }};
    ($device:expr, $function:ident($($argument:expr),*)) => {
        call!($device.0.library, $function($device.0.object $(, $argument)*))
    };
}

impl Device {
    pub fn open(found: &FoundDevice) -> Result<Self> {
        let (library, id) = (library()?, c_name(&found.id));
        let _guard = use_interfaces(library, &[&found.interface]);
        let camera = call!(library, arv_camera_new(id.as_ptr()))?;
        Owned::new(library, camera).map(Self).ok_or_else(|| Error::input("it cannot be opened"))
    }

    /// `None` if the camera lacks it at present, or if it holds text or raw bytes.
    pub fn feature(&self, name: &str) -> Option<Feature> {
        const READ_ONLY: c_int = 0;
        ask!(self, arv_camera_is_feature_available[name]()).ok().filter(|&it| it != 0)?;
        let (library, name) = (self.0.library, c_name(name));
        let types = [
            (library.arv_gc_enumeration_get_type, FeatureType::Enumeration),
            (library.arv_gc_boolean_get_type, FeatureType::Boolean),
            (library.arv_gc_command_get_type, FeatureType::Command),
            (library.arv_gc_float_get_type, FeatureType::Float),
            (library.arv_gc_integer_get_type, FeatureType::Integer),
        ];
        // SAFETY: the camera owns its device and nodes. A node of one of these types is a feature.
        let (node, kind, access) = unsafe {
            let device = (library.arv_camera_get_device)(self.0.object);
            let node = (library.arv_device_get_feature)(device, name.as_ptr());
            let (_, kind) = types
                .into_iter()
                .find(|(id, _)| (library.g_type_check_instance_is_a)(node, id()) != 0)?;
            (node, kind, (library.arv_gc_feature_node_get_actual_access_mode)(node))
        };
        let is_locked = call!(library, arv_gc_feature_node_is_locked(node)).is_ok_and(|it| it != 0);
        Some(Feature { kind, is_read_only: access == READ_ONLY, is_locked })
    }

    pub fn execute(&self, name: &str) -> Result<()> {
        ask!(self, arv_camera_execute_command[name]())
    }

    pub fn boolean(&self, name: &str) -> Result<bool> {
        ask!(self, arv_camera_get_boolean[name]()).map(|it| it != 0)
    }

    pub fn set_boolean(&self, name: &str, value: bool) -> Result<()> {
        ask!(self, arv_camera_set_boolean[name](value.into()))
    }

    /// Also gives the number of an enumeration's present entry.
    pub fn integer(&self, name: &str) -> Result<i64> {
        ask!(self, arv_camera_get_integer[name]())
    }

    pub fn integer_range(&self, name: &str) -> Result<RangeInclusive<i64>> {
        let (mut least, mut most) = (0, 0);
        ask!(self, arv_camera_get_integer_bounds[name](&raw mut least, &raw mut most))?;
        Ok(least..=most)
    }

    /// Sets the nearest value below that the camera takes, since it would refuse any other.
    pub fn set_integer(&self, name: &str, value: i64) -> Result<()> {
        let (least, most) = self.integer_range(name)?.into_inner();
        let step = ask!(self, arv_camera_get_integer_increment[name]())?.max(1);
        let value = value.min(most).max(least);
        let value = value - (value.abs_diff(least) % step as u64) as i64;
        ask!(self, arv_camera_set_integer[name](value))
    }

    pub fn float(&self, name: &str) -> Result<f64> {
        ask!(self, arv_camera_get_float[name]())
    }

    pub fn float_range(&self, name: &str) -> Result<RangeInclusive<f64>> {
        let (mut least, mut most) = (0.0, 0.0);
        ask!(self, arv_camera_get_float_bounds[name](&raw mut least, &raw mut most))?;
        Ok(least..=most)
    }

    pub fn set_float(&self, name: &str, value: f64) -> Result<()> {
        let (least, most) = self.float_range(name)?.into_inner();
        ask!(self, arv_camera_set_float[name](value.min(most).max(least)))
    }

    /// The name of an enumeration's present entry.
    pub fn entry(&self, name: &str) -> Result<String> {
        // SAFETY: the string belongs to the camera, and is copied at once.
        ask!(self, arv_camera_get_string[name]()).map(|entry| unsafe { text(entry) })
    }

    pub fn set_entry(&self, name: &str, entry: &str) -> Result<()> {
        let entry = c_name(entry);
        ask!(self, arv_camera_set_string[name](entry.as_ptr()))
    }

    /// The entries that can be chosen at present, by number and name.
    pub fn entries(&self, name: &str) -> Result<Vec<(i64, String)>> {
        let mut count = 0;
        let numbers = ask!(self, arv_camera_dup_available_enumerations[name](&raw mut count))?;
        // SAFETY: the call has handed over an array of `count` items.
        let numbers = unsafe { self.take_array(numbers, count) };
        let names =
            ask!(self, arv_camera_dup_available_enumerations_as_strings[name](&raw mut count))?;
        // SAFETY: as above. The strings themselves belong to the camera.
        let names = unsafe { self.take_array(names, count).into_iter().map(|name| text(name)) };
        let mut entries = Vec::from_iter(numbers.into_iter().zip(names));
        entries.sort();
        Ok(entries)
    }

    /// # Safety
    /// `array` must hold `count` items from GLib's allocator, and is freed.
    unsafe fn take_array<T: Copy>(&self, array: *mut T, count: u32) -> Vec<T> {
        // SAFETY: the caller vouches for it. An empty array may be null.
        unsafe {
            let items = (0..count as usize).map(|at| array.add(at).read()).collect();
            (self.0.library.g_free)(array.cast());
            items
        }
    }

    /// `None` where the camera has no rate to set.
    pub fn rate(&self) -> Option<f64> {
        ask!(self, arv_camera_is_frame_rate_available()).ok().filter(|&it| it != 0)?;
        ask!(self, arv_camera_get_frame_rate()).ok().filter(|rate| (1e-6..=1e9).contains(rate))
    }

    /// This also turns all triggers off.
    pub fn set_rate(&self, rate: f64) -> Result<()> {
        // Aravis selects each trigger in turn, and would leave the last one selected.
        let selected = self.entry("TriggerSelector");
        ask!(self, arv_camera_set_frame_rate(rate))?;
        selected.map_or(Ok(()), |trigger| self.set_entry("TriggerSelector", &trigger))
    }

    /// A GigE camera that has not heard from its host for some seconds stops sending, though it
    /// still answers. This asks nothing of the camera: Aravis looks once a second.
    pub fn has_dropped_host(&self) -> bool {
        let Owned { library, object: camera } = self.0;
        // SAFETY: the camera is alive, and owns its device, which is of GigE if the camera is.
        unsafe {
            (library.arv_camera_is_gv_device)(camera) != 0
                && (library.arv_gv_device_is_controller)((library.arv_camera_get_device)(camera))
                    == 0
        }
    }

    /// A stream with buffers for the frames that the camera is now set to send.
    pub fn stream(&self) -> Result<Stream> {
        const SOCKET_BUFFER_AUTO: c_int = 1;
        let (library, bytes) = (self.0.library, ask!(self, arv_camera_get_payload())? as usize);
        let stream = Owned::new(library, ask!(self, arv_camera_create_stream(null(), null()))?)
            .ok_or_else(|| Error::input("the camera gives no stream"))?;
        // SAFETY: a GigE camera's stream has this property, and the list ends with null.
        unsafe {
            if (library.arv_camera_is_gv_device)(self.0.object) != 0 {
                // The system's usual socket buffer holds only a part of a frame.
                let (property, end) = (c"socket-buffer".as_ptr(), null::<u8>());
                (library.g_object_set)(stream.object, property, SOCKET_BUFFER_AUTO, end);
            }
        }
        Ok(Stream::new(stream, bytes))
    }

    pub fn start(&self) -> Result<()> {
        ask!(self, arv_camera_start_acquisition())
    }

    pub fn stop(&self) -> Result<()> {
        ask!(self, arv_camera_stop_acquisition())
    }
}
