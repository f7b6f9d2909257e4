//! `fluocount bench`: the speed of whole runs, beside the limits that the hardware sets.

mod scene;

use std::hint::black_box;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::console::print;
use super::summary::micros;
use crate::count::backend::Backend;
use crate::count::backend::cpu::Cpu;
use crate::count::backend::opencl::{DeviceInfo, OpenCl, Survey, uploads_per_second};
use crate::error::{Error, Result};
use crate::frame::{Frame, Pool};
use crate::metrics::{Percentiles, Stage};
use crate::pipeline::{Pipeline, Summary};
use crate::settings::{BackendChoice, Positive, Settings, Size, Whole};
use crate::source::Preloaded;
use crate::workers::{Workers, cores};

/// Each rate is the median of this many measurements.
const REPEATS: usize = 3;

struct Bench {
    /// What every measured run starts from.
    settings: Settings,
    size: Size,
    time: Duration,
    paced_fps: Option<f64>,
}

pub(super) fn bench(asked: &Settings) -> Result<()> {
    let failed = |why| Error::output(format!("cannot write to the temporary folder: {why}"));
    let folder = tempfile::tempdir().map_err(failed)?;
    let (list, (colors, tolerance)) = (folder.path().join("greens.csv"), scene::color_list());
    std::fs::write(&list, colors).map_err(failed)?;
    let time = asked.source.duration.unwrap_or(Duration::from_secs(1));
    let mut settings = Settings::new();
    (settings.counting.colors, settings.counting.tolerance) =
        (Some(crate::settings::ColorList::File(list)), Some(Whole(tolerance.into())));
    (settings.output.csv, settings.output.overwrite) =
        (Some(folder.path().join("counts.csv")), Some(true));
    (settings.source.looped, settings.source.duration) = (Some(true), Some(time));
    let size = asked.live.size.unwrap_or(Size { width: 1936, height: 1456 });
    let bench = Bench { settings, size, time, paced_fps: asked.source.fps.map(|fps| fps.0) };

    let choice = asked.engine.backend.unwrap_or_default();
    let survey = if choice == BackendChoice::Cpu { Survey::default() } else { Survey::take() };
    let device = match choice {
        BackendChoice::Auto | BackendChoice::Cpu => survey.best_gpu().ok(),
        _ => Some(survey.chosen(choice)?),
    };
    print(&format!(
        "{}x{} RGB frames in memory, a list of four million colours, a 2x2 opening, the CSV log",
        size.width, size.height
    ))?;
    let given = |number: Option<u64>, usual: Vec<usize>| number.map_or(usual, |n| vec![n as usize]);
    if let Some(device) = device {
        bench.opencl(device, &given(asked.engine.slots.map(|n| n.0), vec![1, 2, 3]))?;
    }
    if matches!(choice, BackendChoice::Auto | BackendChoice::Cpu) {
        let doubling = std::iter::successors(Some(1), |threads| Some(2 * threads));
        let usual = doubling.take_while(|&threads| threads < cores()).chain([cores()]).collect();
        bench.cpu(&given(asked.engine.threads.map(|n| n.0), usual))?;
    }
    Ok(())
}

impl Bench {
    fn opencl(&self, device: &DeviceInfo, slot_counts: &[usize]) -> Result<()> {
        let open = |slots| {
            OpenCl::open(device, slots).map(|backend| Arc::new(backend) as Arc<dyn Backend>)
        };
        heading(&device.name)?;
        let mut limit = None;
        for &slots in slot_counts {
            // Memory is pinned for one context only, so each back end gets frames of its own.
            let backend = open(slots)?;
            let frames = scene::frames(self.size, &Pool::unbounded(backend.allocator()))?;
            if limit.is_none() {
                let rate = median(|| uploads_per_second(device, &frames, self.time))?;
                self.limit_row("upload alone, pinned", *limit.insert(rate))?;
            }
            let name = format!("{slots} slot{}", if slots == 1 { "" } else { "s" });
            self.run_rows(&name, &backend, &frames, limit.unwrap_or(f64::NAN))?;
        }
        Ok(())
    }

    fn cpu(&self, thread_counts: &[usize]) -> Result<()> {
        heading(&Cpu::describe(cores()))?;
        let frames = scene::frames(self.size, &Pool::unbounded(Arc::new(crate::frame::Heap)))?;
        for &threads in thread_counts {
            let name = format!("{threads} thread{}", if threads == 1 { "" } else { "s" });
            let limit = median(|| Ok(reads_per_second(&frames, threads, self.time)))?;
            self.limit_row(&format!("reading once, {name}"), limit)?;
            let backend: Arc<dyn Backend> = Arc::new(Cpu::new(Workers::start(threads)?));
            self.run_rows(&name, &backend, &frames, limit)?;
        }
        Ok(())
    }

    fn limit_row(&self, name: &str, rate: f64) -> Result<()> {
        let gigabytes = rate * (3 * self.size.width * self.size.height) as f64 / 1e9;
        print(&format!("  {name:<34}{rate:>9.0}{:>10}  ({gigabytes:.1} GB/s)", "limit"))
    }

    /// As fast as it goes, and then paced, since latency under full load is only queueing.
    fn run_rows(
        &self,
        name: &str,
        backend: &Arc<dyn Backend>,
        frames: &[Frame],
        limit: f64,
    ) -> Result<()> {
        let run = |fps: Option<f64>, has_objects: bool| -> Result<Summary> {
            let mut settings = self.settings.clone();
            (settings.source.fps, settings.counting.no_objects) =
                (fps.map(Positive), Some(!has_objects));
            let source = Preloaded::of("bench", frames.to_vec());
            Pipeline::new(settings).source(source).backend(Arc::clone(backend)).run()
        };
        let rate_row = |name: &str, has_objects| {
            let rate = median(|| Ok(run(None, has_objects)?.fps()))?;
            print(&format!("  {name:<34}{rate:>9.0}{:>9.1}%", 100.0 * rate / limit)).map(|()| rate)
        };
        let rate = rate_row(&format!("fluocount, {name}"), false)?;
        let fps = self.paced_fps.unwrap_or((rate / 2.0).clamp(1.0, 1000.0).round());
        let paced = run(Some(fps), false)?;
        let [own, due] = [Stage::EndToEnd, Stage::FromDue]
            .map(|stage| Percentiles::from(paced.tally.latencies.get(stage)));
        let [p50, p99, p99_due] = [own.p50, own.p99, due.p99].map(micros);
        let cpu = 100.0 * paced.cores_used.unwrap_or(f64::NAN);
        print(&format!(
            "  {:<34}{:>9.0}{:>10}{p50:>10}{p99:>10}{p99_due:>14}{cpu:>6.0}%",
            "  paced",
            paced.fps(),
            ""
        ))?;
        rate_row("  with objects", true).map(drop)
    }
}

fn heading(device: &str) -> Result<()> {
    let columns = format!(
        "{:>9}{:>10}{:>10}{:>10}{:>14}{:>7}",
        "frames/s", "of limit", "p50", "p99", "p99 from due", "CPU"
    );
    print(&format!("\n{device:<36}{columns}"))
}

fn median(mut measure: impl FnMut() -> Result<f64>) -> Result<f64> {
    let mut rates = (0..REPEATS).map(|_| measure()).collect::<Result<Vec<_>>>()?;
    rates.sort_by(f64::total_cmp);
    Ok(rates[REPEATS / 2])
}

/// Each thread reads its own share of the frames, so that none finds them in a cache.
fn reads_per_second(frames: &[Frame], threads: usize, time: Duration) -> f64 {
    let start = Instant::now();
    let read_share = |first: usize| {
        let share = frames.iter().skip(first % frames.len()).step_by(threads).cycle();
        share
            .take_while(|_| start.elapsed() < time)
            .inspect(|frame| _ = black_box(read_once(frame.bytes())))
            .count()
    };
    let read: usize = std::thread::scope(|scope| {
        let readers: Vec<_> =
            (0..threads).map(|first| scope.spawn(move || read_share(first))).collect();
        readers.into_iter().map(|reader| reader.join().unwrap_or(0)).sum()
    });
    read as f64 / start.elapsed().as_secs_f64()
}

fn read_once(bytes: &[u8]) -> u8 {
    fearless_simd::dispatch!(fearless_simd::Level::new(), _ => {
        let mut all = 0;
        for byte in black_box(bytes) {
            all ^= byte;
        }
        all
    })
}
