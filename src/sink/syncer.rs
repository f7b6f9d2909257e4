//! Brings a file to the disk about once a second, on a thread of its own.

use std::fs::File;
use std::io;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, bounded};

use super::OutputFile;
use crate::error::Result;
use crate::stop::Latch;
use crate::workers::spawn;

const INTERVAL: Duration = Duration::from_secs(1);

pub(super) struct Syncer {
    requests: Sender<()>,
    hurry: Latch,
    /// Gives the thread's one result: at the first failure, or after the last request.
    outcome: Receiver<io::Result<()>>,
}

impl Syncer {
    pub fn start(output: &OutputFile) -> Result<Self> {
        let file = output.file.try_clone().map_err(|why| output.failure(why))?;
        let ((requests, wanted), (report, outcome)) = (bounded(1), bounded(1));
        let hurry = Latch::default();
        let latch = hurry.clone();
        spawn("sync", move || {
            let synced = wanted.iter().try_for_each(|()| {
                let next = Instant::now() + INTERVAL;
                sync(&file)?;
                latch.wait_until(next);
                Ok(())
            });
            // The lock on the file lasts as long as any handle to it.
            drop(file);
            let _ = report.send(synced);
        })?;
        Ok(Self { requests, hurry, outcome })
    }

    /// Asks for what was written to be synced soon. Fails if an earlier sync has.
    pub fn request(&self) -> io::Result<()> {
        // A request that is already waiting covers this one.
        let _ = self.requests.try_send(());
        self.outcome.try_recv().unwrap_or(Ok(()))
    }

    /// Waits for the requests made so far.
    pub fn finish(self) -> io::Result<()> {
        drop(self.requests);
        self.hurry.raise();
        self.outcome.recv().unwrap_or(Ok(()))
    }
}

fn sync(file: &File) -> io::Result<()> {
    match file.sync_data() {
        // Some network file systems cannot sync, and write through instead.
        Err(why)
            if matches!(why.kind(), io::ErrorKind::InvalidInput | io::ErrorKind::Unsupported) =>
        {
            Ok(())
        }
        other => other,
    }
}
