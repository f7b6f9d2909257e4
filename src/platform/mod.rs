//! Everything that differs between operating systems. No other module names `rustix`, `nix` or
//! `std::os`, except for a camera's driver.

mod files;
mod ports;
mod signals;
mod standard_streams;
mod system;

pub(crate) use files::{
    FileIdentity, copy_owner, files_being_written, inode, is_same_file, name_from_bytes, read_at,
    read_exact_at,
};
pub(crate) use ports::{PortKind, open_port};
pub(crate) use signals::{
    StopSignal, StopSignals, keeping_signal_handlers, shield_from_ctrl_c, survive_file_size_limit,
};
pub(crate) use standard_streams::{
    enlarge_standard_input, is_own_terminal, read_standard_input, standard_output,
    standard_output_is_kept,
};
pub(crate) use system::{available_memory, host_name, process_cpu_time};
