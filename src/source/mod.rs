//! Numbered frames from files, cameras, pipes, watched folders and the demo.

mod bookmark;
mod camera;
mod clock;
mod contract;
mod demo;
pub(crate) mod files;
mod image_file;
mod kind;
mod numbered;
mod open;
mod pipe;
mod preload;
mod stack;
#[cfg(test)]
pub(crate) mod testing;
mod watch;

pub(crate) use bookmark::{Bookmark, Continuation};
pub(crate) use clock::Clocks;
pub use contract::{Source, SourceInfo};
pub use image_file::ImageFile;
pub(crate) use kind::reads_files;
pub(crate) use numbered::NumberedSource;
pub(crate) use open::{adopt, describe, files_of, open};
pub(crate) use preload::Preloaded;
