//! How runs end: by a stop, by a failure in any stage, and with every queue full.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender, bounded, unbounded};

use super::Pipeline;
use super::stages::ledger::MOST_UNWRITTEN;
use crate::count::backend::cpu::Cpu;
use crate::count::backend::opencl::{OpenCl, test_device};
use crate::count::backend::{Backend, BackendInfo, Job};
use crate::count::plan::Program;
use crate::frame::Allocator;
use crate::workers::Workers;
use crate::{
    Buffer, Capture, Error, ErrorKind, Feed, Layout, PixelFormat, Result, Row, Settings, Source,
    SourceInfo, Status, Summary,
};

/// A source that asks a closure for each frame.
struct Scripted<F> {
    next: u64,
    is_live: bool,
    script: F,
}

impl<F: FnMut(u64, &Feed) -> Result<Option<Capture>> + Send> Source for Scripted<F> {
    fn info(&self) -> SourceInfo {
        SourceInfo { is_live: self.is_live, ..SourceInfo::new("scripted") }
    }

    fn next(&mut self, feed: &Feed) -> Result<Option<Capture>> {
        self.next += 1;
        (self.script)(self.next - 1, feed)
    }
}

fn layout() -> Layout {
    Layout::new(100, 1, PixelFormat::Gray8).unwrap()
}

/// Frame `number` has `number % 100` bright pixels.
fn fill(mut buffer: Buffer, number: u64) -> Buffer {
    buffer
        .bytes_mut()
        .iter_mut()
        .zip(0..)
        .for_each(|(level, x)| *level = u8::from(x < number % 100));
    buffer
}

fn frame(number: u64, feed: &Feed) -> Result<Option<Capture>> {
    Ok(Some(Capture::frame(fill(feed.buffer(layout())?, number))))
}

fn settings() -> Settings {
    Settings::new()
        .with("threshold", 0)
        .unwrap()
        .with("open", "none")
        .unwrap()
        .with("threads", 3)
        .unwrap()
}

fn scripted<F>(script: F) -> Scripted<F>
where
    F: FnMut(u64, &Feed) -> Result<Option<Capture>> + Send,
{
    Scripted { next: 0, is_live: false, script }
}

fn cpu() -> Arc<dyn Backend> {
    Arc::new(Cpu::new(Workers::start(3).unwrap()))
}

fn backends() -> Vec<Arc<dyn Backend>> {
    let opencl =
        test_device().map(|info| Arc::new(OpenCl::open(&info, 2).unwrap()) as Arc<dyn Backend>);
    [Some(cpu()), opencl].into_iter().flatten().collect()
}

/// A pipeline that is running, and the rows that it has given.
struct Running {
    rows: Receiver<Row>,
    ended: Receiver<Result<Summary>>,
}

fn start(pipeline: Pipeline) -> Running {
    let ((keep, rows), (report, ended)) = (unbounded(), bounded(1));
    let pipeline = pipeline.sink(move |row: &Row| keep.send(row.clone()).map_err(Error::output));
    std::thread::spawn(move || drop(report.send(pipeline.run())));
    Running { rows, ended }
}

impl Running {
    /// Also checks that the rows are in order, without a gap, and with the right counts.
    fn end(self) -> (Result<Summary>, Vec<Row>) {
        let outcome = self.ended.recv_timeout(Duration::from_secs(120)).expect("the run hangs");
        let rows: Vec<_> = self.rows.try_iter().collect();
        for (number, row) in (0..).zip(&rows) {
            assert_eq!(row.frame(), number);
            assert_eq!(row.pixels(), (row.status() == Status::Ok).then_some(number % 100));
        }
        (outcome, rows)
    }

    #[track_caller]
    fn fails_after(self, rows_written: usize, words: &str) {
        let (outcome, rows) = self.end();
        let error = outcome.unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
        assert_eq!(rows.len(), rows_written);
    }
}

#[test]
fn results_come_in_order_however_reading_finishes() {
    for backend in backends() {
        let source = scripted(|number, _| {
            Ok((number < 300).then(|| {
                Capture::ticket(move |loan| {
                    std::thread::sleep(Duration::from_micros(number * 7919 % 5 * 300));
                    match number % 50 {
                        49 => Err(Error::input("torn")),
                        _ => Ok(fill(loan.buffer(layout())?, number).into()),
                    }
                })
            }))
        });
        let (summary, rows) =
            start(Pipeline::new(settings()).source(source).backend(backend)).end();
        let frames = summary.unwrap().frames();
        assert_eq!((frames.total, frames.ok, frames.bad), (300, 294, 6));
        assert_eq!((rows[49].status(), rows[49].problem()), (Status::Bad, Some("torn")));
    }
}

#[test]
fn a_source_that_fails_or_panics_loses_no_earlier_frame() {
    type Failing = fn() -> Result<Option<Capture>>;
    let faults: [(Failing, &str); 4] = [
        (|| Err(Error::input("unplugged")), "unplugged"),
        (|| panic!("a bug"), "the source panicked: a bug"),
        (|| Ok(Some(Capture::ticket(|_| Err(Error::device("no memory"))))), "no memory"),
        (|| Ok(Some(Capture::ticket(|_| panic!("a bug")))), "reading a frame panicked"),
    ];
    for backend in backends() {
        for (fault, words) in faults {
            let source = scripted(
                move |number, feed| if number == 40 { fault() } else { frame(number, feed) },
            );
            start(Pipeline::new(settings()).source(source).backend(backend.clone()))
                .fails_after(40, words);
        }
    }
}

/// The CPU back end, with every job first shown to a closure that may take it.
struct Meddled<F>(Arc<dyn Backend>, AtomicU64, F);

impl<F: Fn(u64, Job) -> Option<Job> + Send + Sync> Backend for Meddled<F> {
    fn info(&self) -> BackendInfo {
        self.0.info()
    }

    fn allocator(&self) -> Arc<dyn Allocator> {
        self.0.allocator()
    }

    fn depth(&self, program: Option<&Program>) -> usize {
        self.0.depth(program)
    }

    fn run(
        &self,
        frame: &crate::frame::Frame,
        program: &Arc<Program>,
    ) -> Result<crate::count::backend::Output> {
        self.0.run(frame, program)
    }

    fn check(&self, _: &Program) -> Result<()> {
        Ok(())
    }

    fn warm_up(&self, _: &Arc<Program>) -> Result<()> {
        Ok(())
    }

    fn submit(&self, job: Job) {
        if let Some(job) = (self.2)(self.1.fetch_add(1, Ordering::SeqCst), job) {
            self.0.submit(job);
        }
    }
}

fn meddled(meddle: impl Fn(u64, Job) -> Option<Job> + Send + Sync + 'static) -> Arc<dyn Backend> {
    Arc::new(Meddled(cpu(), AtomicU64::new(0), meddle))
}

#[test]
fn a_back_end_that_fails_panics_or_forgets_a_frame_ends_the_run_there() {
    type Failing = fn(Job);
    let faults: [(Failing, &str); 3] = [
        (|job| (job.complete)(Err(Error::device("device lost"))), "device lost"),
        (|_| panic!("a bug"), "lost a frame"),
        (drop, "lost a frame"),
    ];
    for (fault, words) in faults {
        let backend = meddled(move |number, job| match number {
            25 => {
                fault(job);
                None
            }
            _ => Some(job),
        });
        start(Pipeline::new(settings()).source(scripted(frame)).backend(backend))
            .fails_after(25, words);
    }
}

#[test]
fn a_sink_that_fails_stops_the_run_and_the_others_get_what_was_finished() {
    type Failing = fn() -> Result<()>;
    let faults: [(Failing, Option<&str>); 3] = [
        (|| Err(Error::output("disk full")), Some("disk full")),
        (|| panic!("a bug"), Some("a sink panicked: a bug")),
        (|| Err(Error::stopped()), None),
    ];
    for backend in backends() {
        for (fault, expected) in faults {
            let sink = move |row: &Row| if row.frame() == 30 { fault() } else { Ok(()) };
            let pipeline =
                Pipeline::new(settings()).source(scripted(frame)).backend(backend.clone());
            let (outcome, rows) = start(pipeline.sink(sink)).end();
            assert_eq!(outcome.err().map(|error| error.to_string()).as_deref(), expected);
            assert!(rows.len() > 30);
        }
    }
}

/// An endless run whose sink blocks until the sender is dropped, and the frames that it took.
fn with_full_queues(backend: Arc<dyn Backend>) -> (Running, crate::StopHandle, Sender<()>, u64) {
    let ((report_full, full), (gate, blocked)) = (bounded(1), bounded::<()>(0));
    let source = scripted(move |number, feed| {
        if number == MOST_UNWRITTEN as u64 {
            report_full.send(()).unwrap();
        }
        frame(number, feed)
    });
    let pipeline =
        Pipeline::new(settings()).source(source).backend(backend).sink(move |_: &Row| {
            let _ = blocked.recv();
            Ok(())
        });
    let stop = pipeline.stop_handle();
    let running = start(pipeline);
    full.recv().unwrap();
    (running, stop, gate, MOST_UNWRITTEN as u64)
}

#[test]
fn a_stop_with_full_queues_writes_every_frame_that_was_taken() {
    for backend in backends() {
        let (running, stop, gate, taken) = with_full_queues(backend);
        stop.stop();
        drop(gate);
        let (summary, rows) = running.end();
        assert_eq!(summary.unwrap().frames().ok, rows.len() as u64);
        assert!(rows.len() as u64 >= taken, "{} rows of {taken} frames", rows.len());
    }
}

#[test]
fn a_sink_that_stays_blocked_is_abandoned() {
    for end in [crate::StopHandle::abandon, crate::StopHandle::stop] {
        let (running, stop, _gate, _) = with_full_queues(cpu());
        end(&stop);
        running.fails_after(0, "blocked");
    }
}

#[test]
fn a_source_or_back_end_that_stays_blocked_does_not_hold_up_a_stop() {
    let (_gate, blocked) = bounded::<()>(0);
    let stuck_source = scripted(move |number, feed| {
        let _ = (number == 5).then(|| blocked.recv());
        frame(number, feed)
    });
    let (keep, _kept) = unbounded();
    let stuck_backend =
        meddled(
            move |number, job| {
                if number < 5 { Some(job) } else { keep.send(job).err().map(|e| e.0) }
            },
        );
    let new = || Pipeline::new(settings());
    for pipeline in [
        new().source(stuck_source).backend(cpu()),
        new().source(scripted(frame)).backend(stuck_backend),
    ] {
        let stop = pipeline.stop_handle();
        let running = start(pipeline.sink(move |row: &Row| {
            (row.frame() == 4).then(|| stop.stop());
            Ok(())
        }));
        assert_eq!(running.end().0.unwrap().frames().total, 5);
    }
}

/// A live source of 200 frames, against a back end that holds its jobs until the last has come.
fn overloaded(on_overload: &str) -> (Result<Summary>, Vec<Row>) {
    let (hold, held) = unbounded();
    let backend = meddled(move |_, job| hold.send(job).err().map(|unsent| unsent.0));
    let (report_end, source_ended) = bounded(1);
    let script = move |number, feed: &Feed| {
        if number < 200 {
            return frame(number, feed);
        }
        report_end.send(()).unwrap();
        Ok(None)
    };
    let source = Scripted { is_live: true, ..scripted(script) };
    let settings = settings().with("on-overload", on_overload).unwrap();
    let pipeline = Pipeline::new(settings).source(source).backend(backend);
    let stop = pipeline.stop_handle().stop;
    let running = start(pipeline);
    // The jobs are held back until capture is over: at the source's end, or by a failure.
    crossbeam_channel::select! {
        recv(source_ended) -> _ => {}
        recv(stop.channel()) -> _ => {}
    }
    let cpu = cpu();
    held.try_iter().for_each(|job| cpu.submit(job));
    running.end()
}

#[test]
fn an_overloaded_camera_never_waits_and_every_frame_is_accounted_for() {
    let (summary, rows) = overloaded("drop");
    let frames = summary.unwrap().frames();
    assert_eq!((frames.total, frames.ok + frames.dropped, rows.len()), (200, 200, 200));
    assert!((1..20).contains(&frames.ok), "{frames:?}");

    let (outcome, rows) = overloaded("fail");
    assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Input);
    assert_eq!(rows.iter().position(|row| row.status() == Status::Dropped), Some(rows.len() - 1));
}

#[test]
fn gaps_are_cut_to_the_frames_that_were_asked_for() {
    let source = scripted(|number, _| {
        Ok(Some(if number % 2 == 0 { Capture::lost(10) } else { Capture::bad("torn") }))
    });
    let (keep, rows) = unbounded();
    let pipeline =
        Pipeline::new(settings().with("frames", "8..13").unwrap()).source(source).backend(cpu());
    pipeline
        .sink(move |row: &Row| keep.send((row.frame(), row.status())).map_err(Error::output))
        .run()
        .unwrap();
    let expected = [
        (8, Status::Lost),
        (9, Status::Lost),
        (10, Status::Bad),
        (11, Status::Lost),
        (12, Status::Lost),
    ];
    assert_eq!(rows.try_iter().collect::<Vec<_>>(), expected);
}
