//! Reads the text files that users write.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::error::{Error, Result};

/// The text of a file of at most `most_bytes`. Errors name the file.
pub(crate) fn read_text(path: &Path, most_bytes: u64) -> Result<String> {
    let fault = |why: &dyn std::fmt::Display| Error::settings(why).about(path.display());
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(most_bytes + 1).read_to_end(&mut bytes))
        .map_err(|error| fault(&error))?;
    if bytes.len() as u64 > most_bytes {
        return Err(fault(&format_args!("larger than {} MiB", most_bytes >> 20)));
    }
    String::from_utf8(bytes).map_err(|_| fault(&"this is not a text file"))
}
