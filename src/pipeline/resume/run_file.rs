//! What is kept beside the log to repeat a run: `NAME.run.toml`, and the colour lists it was taught.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use super::provenance::{Provenance, revision_toml};
use crate::error::{Error, Result};
use crate::settings::{Channel, Revision};
use crate::sink::{OutputFile, put_back};

pub(crate) struct RunFile {
    output: OutputFile,
    /// Where the settings of each revision end, from revision 0.
    ends: Vec<u64>,
    provenance: Provenance,
    found_channel: Option<Channel>,
}

impl RunFile {
    pub fn start(output: OutputFile, provenance: &Provenance) -> Result<Self> {
        let (mut text, mut ends) = (String::new(), Vec::new());
        for part in provenance.to_toml(&output.path) {
            text += &part;
            ends.push(text.len() as u64);
        }
        if std::fs::read_to_string(&output.path).ok().as_ref() != Some(&text) {
            output.replace(&text)?;
            let _ = output.file.sync_data();
        }
        Ok(Self { output, ends, provenance: provenance.clone(), found_channel: None })
    }

    /// Makes this the last revision. It is on the disk before any row that names it.
    pub fn add(&mut self, number: usize, revision: &Revision) -> Result<()> {
        self.ends.truncate(number);
        let start = self.ends[number - 1];
        let text = revision_toml(number, revision.table(), &self.output.path);
        self.output.cut(start)?;
        if let Err(why) = (&self.output.file).write_all(text.as_bytes()) {
            // Half a revision would keep the run from being resumed.
            self.output.cut(start)?;
            return Err(self.output.failure(why));
        }
        let _ = self.output.file.sync_data();
        self.ends.push(start + text.len() as u64);
        Ok(())
    }

    /// Writes the channel that the model has found in a stream into the first settings.
    pub fn note_channel(&mut self, channel: &Channel) -> Result<()> {
        if self.found_channel.replace(channel.clone()).as_ref() == Some(channel) {
            return Ok(());
        }
        let text = std::fs::read_to_string(&self.output.path).unwrap_or_default();
        // Another program may have changed the file.
        let Some(revisions) = text.get(self.ends[0] as usize..) else { return Ok(()) };
        let start = self.provenance.with_channel(channel).to_toml(&self.output.path).remove(0);
        let earlier_len = self.ends[0];
        self.ends.iter_mut().for_each(|end| *end = *end - earlier_len + start.len() as u64);
        self.output.replace(&(start + revisions))?;
        let _ = self.output.file.sync_data();
        Ok(())
    }

    /// Puts the file back if another program has removed it, since no run can be resumed without it.
    pub fn close(&self) -> Result<()> {
        put_back(&self.output)
    }
}

/// Never replaces a file, and leaves none behind if it fails.
pub(crate) fn write_new(path: &Path, bytes: &[u8]) -> Result<()> {
    let failed = |why| Error::output(format!("cannot write {}: {why}", path.display()));
    let mut file = File::create_new(path).map_err(failed)?;
    if let Err(why) = file.write_all(bytes) {
        let _ = std::fs::remove_file(path);
        return Err(failed(why));
    }
    let _ = file.sync_data();
    Ok(())
}
