//! A run that a test watches and acts on while it goes.
#![allow(dead_code, reason = "each test binary uses its own part of this")]

use std::fs::{self, File};
use std::path::Path;
use std::process::{ChildStdin, Stdio};
use std::time::{Duration, Instant};

use tempfile::TempDir;

use crate::common::process::Process;
use crate::common::{self, Finished, Table};

/// Only a hang takes this long, even under emulation on a busy machine.
pub const HANG: Duration = Duration::from_secs(90);

/// The process is killed when this is dropped.
pub struct Running {
    child: Process,
    outputs: TempDir,
}

impl Running {
    /// Starts `fluocount run ARGS` in `folder`. The arguments are split at spaces.
    pub fn start(folder: &Path, args: &str) -> Self {
        Self::start_with(folder, args, Stdio::from)
    }

    /// The same with standard output thrown away.
    pub fn start_unread(folder: &Path, args: &str) -> Self {
        Self::start_with(folder, args, |_| Stdio::null())
    }

    fn start_with(folder: &Path, args: &str, choose_stdout: fn(File) -> Stdio) -> Self {
        let outputs = tempfile::tempdir().unwrap();
        let [stdout, stderr] =
            ["stdout", "stderr"].map(|name| File::create(outputs.path().join(name)).unwrap());
        let mut command = common::command();
        command.current_dir(folder).arg("run").args(args.split_whitespace());
        command.stdin(Stdio::piped()).stdout(choose_stdout(stdout)).stderr(stderr);
        Self { child: Process::start(&mut command), outputs }
    }

    /// Standard input, which ends when this is dropped.
    pub fn input(&mut self) -> ChildStdin {
        self.child.stdin.take().unwrap()
    }

    /// The whole rows so far.
    pub fn log(&self) -> Table {
        let text = self.output("stdout");
        Table::parse(&text[..text.rfind('\n').unwrap_or(0)])
    }

    /// Waits until the log has rows that `is_met` accepts.
    #[track_caller]
    pub fn await_log(&mut self, is_met: impl Fn(&Table) -> bool) {
        self.wait(|run| Some(run.log()).is_some_and(|log| !log.rows.is_empty() && is_met(&log)));
    }

    #[track_caller]
    pub fn await_rows(&mut self, count: usize) {
        self.await_log(|log| log.rows.len() >= count);
    }

    #[track_caller]
    pub fn await_words(&mut self, words: &str) {
        self.wait(|run| common::with_slashes(&run.output("stderr")).contains(words));
    }

    #[cfg(unix)]
    pub fn signal(&self, signal: rustix::process::Signal) {
        common::process::signal(&self.child, signal);
    }

    #[cfg(target_os = "linux")]
    pub fn has_thread(&self, name: &str) -> bool {
        let threads = fs::read_dir(format!("/proc/{}/task", self.child.id())).unwrap();
        let mut names = threads.flatten().flat_map(|it| fs::read_to_string(it.path().join("comm")));
        names.any(|it| it.trim() == name)
    }

    /// Presses Ctrl-C.
    #[track_caller]
    pub fn interrupt(self) -> Finished {
        common::process::interrupt(&self.child);
        self.finish()
    }

    #[track_caller]
    pub fn finish(mut self) -> Finished {
        self.wait(Self::has_ended);
        let code = self.child.wait().unwrap().code();
        Finished {
            code,
            stdout: self.output("stdout"),
            stderr: common::with_slashes(&self.output("stderr")),
        }
    }

    fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    /// All that `stdout` or `stderr` holds so far.
    pub fn output(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.outputs.path().join(name)).unwrap()).into_owned()
    }

    #[track_caller]
    fn wait(&mut self, is_met: impl Fn(&mut Self) -> bool) {
        let start = Instant::now();
        loop {
            let is_hopeless = self.has_ended() || start.elapsed() > HANG;
            if is_met(self) {
                return;
            }
            assert!(
                !is_hopeless,
                "waited in vain:\n{}{}",
                self.output("stdout"),
                self.output("stderr")
            );
            std::thread::sleep(Duration::from_millis(40));
        }
    }
}
