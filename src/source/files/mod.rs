//! Recorded frames: files, folders and globs.
