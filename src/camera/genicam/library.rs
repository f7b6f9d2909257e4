//! The C functions of Aravis 0.8 and of the GLib beneath it, loaded when they are first needed.
#![allow(unsafe_code, reason = "a library is loaded at run time")]

use std::ffi::{c_char, c_int, c_uint, c_void};
use std::sync::LazyLock;

use crate::error::{Error, Result};

/// Windows finds a function only in the file that defines it, so GLib's files are named too.
const FILES: &[&str] = if cfg!(windows) {
    &["libaravis-0.8-0.dll", "libgobject-2.0-0.dll", "libglib-2.0-0.dll"]
} else if cfg!(target_os = "macos") {
    // Homebrew's folder is searched only if it is named. `DYLD_LIBRARY_PATH` still comes first.
    &["/opt/homebrew/lib/libaravis-0.8.0.dylib"]
} else {
    &["libaravis-0.8.so.0"]
};

const PACKAGE: &str = if cfg!(windows) {
    "MSYS2's package mingw-w64-ucrt-x86_64-aravis, with its `bin` folder on the PATH"
} else if cfg!(target_os = "macos") {
    "Homebrew's package aravis"
} else {
    "from Debian 12 and Ubuntu 24.04 on, the package libaravis-0.8-0"
};

/// A `GObject` of any class.
pub(super) type Object = *mut c_void;
pub(super) type Text = *const c_char;
/// Where a call leaves its error.
pub(super) type Failure = *mut *mut GError;

#[repr(C)]
pub(super) struct GError {
    domain: u32,
    code: c_int,
    pub message: Text,
}

macro_rules! functions {
    ($($name:ident $arguments:tt $(-> $result:ty)?;)+) => {
        pub(super) struct Library {
            $(pub $name: unsafe extern "C" fn $arguments $(-> $result)?,)+
            _loaded: Vec<libloading::Library>,
        }

        fn load() -> Result<Library, libloading::Error> {
            // SAFETY: each type below is the one in the library's headers. The functions stay
            // valid, since the library is kept with them.
            unsafe {
                let loaded = FILES.iter().map(|file| libloading::Library::new(file));
                let loaded = loaded.collect::<Result<Vec<_>, _>>()?;
                let home = |name: &[u8]| {
                    loaded.iter().find(|file| file.get::<Object>(name).is_ok()).unwrap_or(&loaded[0])
                };
                Ok(Library {
                    $($name: {
                        let name = stringify!($name).as_bytes();
                        *home(name).get(name)?
                    },)+
                    _loaded: loaded,
                })
            }
        }
    };
}

functions! {
    g_free(*mut c_void);
    g_error_free(*mut GError);
    g_object_unref(Object);
    g_object_set(Object, Text, ...);
    g_type_check_instance_is_a(Object, usize) -> c_int;

    arv_get_n_interfaces() -> c_uint;
    arv_get_interface_id(c_uint) -> Text;
    arv_enable_interface(Text);
    arv_disable_interface(Text);
    arv_update_device_list();
    arv_get_n_devices() -> c_uint;
    arv_get_device_id(c_uint) -> Text;
    arv_get_device_address(c_uint) -> Text;
    arv_get_device_serial_nbr(c_uint) -> Text;
    arv_get_device_protocol(c_uint) -> Text;

    arv_camera_new(Text, Failure) -> Object;
    arv_camera_get_device(Object) -> Object;
    arv_camera_is_gv_device(Object) -> c_int;
    arv_camera_is_feature_available(Object, Text, Failure) -> c_int;
    arv_camera_execute_command(Object, Text, Failure);
    arv_camera_get_boolean(Object, Text, Failure) -> c_int;
    arv_camera_set_boolean(Object, Text, c_int, Failure);
    arv_camera_get_string(Object, Text, Failure) -> Text;
    arv_camera_set_string(Object, Text, Text, Failure);
    arv_camera_get_integer(Object, Text, Failure) -> i64;
    arv_camera_set_integer(Object, Text, i64, Failure);
    arv_camera_get_integer_bounds(Object, Text, *mut i64, *mut i64, Failure);
    arv_camera_get_integer_increment(Object, Text, Failure) -> i64;
    arv_camera_get_float(Object, Text, Failure) -> f64;
    arv_camera_set_float(Object, Text, f64, Failure);
    arv_camera_get_float_bounds(Object, Text, *mut f64, *mut f64, Failure);
    arv_camera_dup_available_enumerations(Object, Text, *mut c_uint, Failure) -> *mut i64;
    arv_camera_dup_available_enumerations_as_strings(Object, Text, *mut c_uint, Failure) -> *mut Text;
    arv_camera_is_frame_rate_available(Object, Failure) -> c_int;
    arv_camera_get_frame_rate(Object, Failure) -> f64;
    arv_camera_set_frame_rate(Object, f64, Failure);
    arv_camera_get_payload(Object, Failure) -> c_uint;
    arv_camera_create_stream(Object, *const c_void, *const c_void, Failure) -> Object;
    arv_camera_start_acquisition(Object, Failure);
    arv_camera_stop_acquisition(Object, Failure);

    arv_gv_device_is_controller(Object) -> c_int;
    arv_device_get_feature(Object, Text) -> Object;
    arv_gc_feature_node_get_actual_access_mode(Object) -> c_int;
    arv_gc_feature_node_is_locked(Object, Failure) -> c_int;
    arv_gc_enumeration_get_type() -> usize;
    arv_gc_boolean_get_type() -> usize;
    arv_gc_command_get_type() -> usize;
    arv_gc_float_get_type() -> usize;
    arv_gc_integer_get_type() -> usize;

    arv_stream_push_buffer(Object, Object);
    arv_stream_timeout_pop_buffer(Object, u64) -> Object;
    arv_buffer_new(usize, *mut u8) -> Object;
    arv_buffer_get_status(Object) -> c_int;
    arv_buffer_get_frame_id(Object) -> u64;
    arv_buffer_set_frame_id(Object, u64);
    arv_buffer_get_timestamp(Object) -> u64;
    arv_buffer_get_system_timestamp(Object) -> u64;
    arv_buffer_get_image_data(Object, *mut usize) -> *const u8;
    arv_buffer_get_image_width(Object) -> c_int;
    arv_buffer_get_image_height(Object) -> c_int;
    arv_buffer_get_image_pixel_format(Object) -> u32;
    arv_buffer_get_image_padding(Object, *mut c_int, *mut c_int);
}

/// One reference to an object.
pub(super) struct Owned {
    pub library: &'static Library,
    pub object: Object,
}

// SAFETY: Aravis ties no object to the thread that made it.
unsafe impl Send for Owned {}

impl Owned {
    pub fn new(library: &'static Library, object: Object) -> Option<Self> {
        (!object.is_null()).then(|| Self { library, object })
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: this is the reference that `new` was given.
        unsafe { (self.library.g_object_unref)(self.object) }
    }
}

pub(super) fn library() -> Result<&'static Library> {
    static LIBRARY: LazyLock<Result<Library, libloading::Error>> = LazyLock::new(load);
    LIBRARY.as_ref().map_err(|why| {
        Error::input(format!(
            "GenICam cameras need Aravis 0.8, from 0.8.25 on ({PACKAGE}), which cannot be loaded: {why}"
        ))
    })
}
