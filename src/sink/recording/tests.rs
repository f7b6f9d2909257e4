use std::path::{Path, PathBuf};

use super::*;
use crate::formats::ReadOptions;
use crate::frame::{Calibration, ChannelId, PixelFormat, Sample, YuvMatrix};
use crate::notice::Notices;
use crate::result::Status;
use crate::settings::Channel;
use crate::source::testing::{Taken, noise, open_file, take_all, take_file, values};

fn create(folder: &Path) -> (Recording, PathBuf) {
    let path = folder.join("run.tif");
    (Recording::create(File::create(&path).unwrap()).unwrap(), path)
}

fn gaps(runs: &[(Status, u64)]) -> RecordedGaps {
    let mut gaps = RecordedGaps::default();
    runs.iter().for_each(|&(status, count)| gaps.add(status, count));
    gaps
}

fn every_layout() -> Vec<Layout> {
    let mut layouts = Vec::new();
    for format in PixelFormat::all() {
        let padded = Layout::with_row_stride(8, 4, format, format.row_bytes(8) + 10).unwrap();
        let odd = Layout::new(7 * format.width_step(), 5, format).unwrap();
        layouts.extend([odd, padded.clone(), padded.bottom_up()]);
    }
    let channel = |number, name: &str| ChannelId { number, name: Some(name.into()) };
    let channels = Model::Channels([channel(3, "GFP 5 µM"), channel(1, "DAPI")].into());
    for sample in [Sample::I8, Sample::I16, Sample::U32, Sample::I32, Sample::F32] {
        for model in [Model::Gray, Model::Rgb, channels.clone()] {
            layouts.push(Layout::planar(3, 2, model, sample).unwrap());
        }
    }
    let mut full_range = Layout::new(4, 4, PixelFormat::Nv12).unwrap();
    if let Model::Yuv(chroma) = &mut full_range.model {
        chroma.matrix = YuvMatrix::new(0.2126, 0.0722, true);
    }
    let mut stack = Layout::new(5, 3, PixelFormat::Gray12).unwrap();
    (stack.depth, stack.byte_len) = (4, 4 * stack.byte_len);
    stack.calibration = Calibration { pixel_size: Some([0.1, 0.3]), plane_spacing: Some(2.5) };
    let larger_than_a_batch = Layout::new(401, 300, PixelFormat::Bgr8).unwrap();
    layouts.extend([full_range, stack, larger_than_a_batch]);
    layouts
}

#[test]
fn every_layout_is_replayed_exactly() {
    let folder = tempfile::tempdir().unwrap();
    let (mut recording, path) = create(folder.path());
    let frame = |layout: Layout| Frame::copy_of(layout.clone(), &noise(layout.byte_len, 3));
    let frames: Vec<_> = every_layout().into_iter().map(frame).collect();
    let time_s = |number: u64| Some(number as f64 * 1001.0 / 30_000.0);
    for (frame, number) in frames.iter().zip(0..) {
        recording.append(frame, number, time_s(number), gaps(&[])).unwrap();
    }
    recording.finish(gaps(&[])).unwrap();

    let channels = vec![Channel::Number(3), Channel::Name("DAPI".into())];
    let replayed = take_all(&mut *open_file(&path, ReadOptions { channels, ..Default::default() }));
    assert_eq!(replayed.len(), frames.len());
    for ((taken, frame), number) in replayed.iter().zip(&frames).zip(0..) {
        let (was, is) = (frame.layout(), taken.frame().layout());
        assert_eq!(values(taken.frame()), values(frame), "{was}");
        assert_eq!((is.to_string(), is.calibration), (was.to_string(), was.calibration));
        assert!(matches!(was.model, Model::Yuv(_)) || is.model == was.model, "{was}");
        assert_eq!(taken.origin.time_s, time_s(number));
    }
}

fn statuses(taken: &[Taken]) -> Vec<(Status, u64)> {
    taken.iter().map(|taken| (taken.status, taken.count)).collect()
}

fn gray(level: u8) -> Frame {
    Frame::copy_of(Layout::new(3, 3, PixelFormat::Gray8).unwrap(), &[level; 9])
}

#[test]
fn numbers_and_gaps_are_replayed_and_can_be_sought() {
    use Status::{Bad, Dropped, Lost, Ok};
    let folder = tempfile::tempdir().unwrap();
    let (mut recording, path) = create(folder.path());
    recording.append(&gray(1), 12, None, gaps(&[(Lost, 2)])).unwrap();
    recording.append(&gray(2), 17, None, gaps(&[(Dropped, 3), (Bad, 1)])).unwrap();
    recording.append(&gray(3), 20, None, gaps(&[])).unwrap();
    assert!(recording.append(&gray(4), 20, None, gaps(&[])).is_err());
    recording.finish(gaps(&[(Dropped, 4)])).unwrap();

    let mut source = open_file(&path, ReadOptions::default());
    assert_eq!(source.info().first_frame, 10);
    let all =
        [(Lost, 2), (Ok, 1), (Dropped, 3), (Bad, 1), (Ok, 1), (Lost, 2), (Ok, 1), (Dropped, 4)];
    assert_eq!(statuses(&take_all(&mut *source)), all);
    assert!(source.seek(15).unwrap());
    assert_eq!(statuses(&take_all(&mut *source)), [&[(Dropped, 1)], &all[3..]].concat());
}

#[test]
fn a_recording_without_frames_keeps_its_gaps() {
    let folder = tempfile::tempdir().unwrap();
    let (recording, path) = create(folder.path());
    recording.finish(gaps(&[(Status::Lost, 3)])).unwrap();
    let mut source = open_file(&path, ReadOptions::default());
    assert_eq!(statuses(&take_all(&mut *source)), [(Status::Lost, 3)]);
}

/// A kill leaves the earlier bytes as they were before the frame, and any part of its new ones.
#[test]
fn a_kill_at_any_byte_leaves_the_frames_before_it() {
    let folder = tempfile::tempdir().unwrap();
    let (mut recording, path) = create(folder.path());
    recording.append(&gray(1), 0, None, gaps(&[])).unwrap();
    let before = std::fs::read(&path).unwrap();
    recording.append(&gray(2), 1, None, gaps(&[])).unwrap();
    let after = std::fs::read(&path).unwrap();

    let changed: Vec<_> = (0..before.len()).filter(|&at| before[at] != after[at]).collect();
    assert_eq!(changed[0] / 8, changed[changed.len() - 1] / 8, "only one aligned word changes");
    for len in before.len()..=after.len() {
        std::fs::write(&path, [&before, &after[before.len()..len]].concat()).unwrap();
        let (notices, heard) = Notices::recorded();
        let mut source = open_file(&path, ReadOptions { notices, ..Default::default() });
        let taken = take_all(&mut *source);
        assert_eq!(statuses(&taken), [(Status::Ok, 1)]);
        assert_eq!(taken[0].frame().bytes(), [1; 9]);
        assert!(heard.lock()[0].contains("was not closed"));
    }
}

#[test]
fn a_copy_that_broke_off_ends_in_a_bad_row() {
    let folder = tempfile::tempdir().unwrap();
    let (mut recording, path) = create(folder.path());
    (0..2).for_each(|number| recording.append(&gray(1), number, None, gaps(&[])).unwrap());
    recording.finish(gaps(&[])).unwrap();
    let whole = std::fs::read(&path).unwrap();
    for len in 8..whole.len() {
        std::fs::write(&path, &whole[..len]).unwrap();
        let taken = take_file(&path);
        assert_eq!(taken.last().map(|last| last.status), Some(Status::Bad), "{len} bytes");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_an_output_error() {
    let error = Recording::create(File::create("/dev/full").unwrap()).err().unwrap();
    assert_eq!(error.kind(), crate::ErrorKind::Output);
}

#[test]
fn mutated_recordings_give_frames_or_bad_rows() {
    let folder = tempfile::tempdir().unwrap();
    let (mut recording, path) = create(folder.path());
    let formats = [PixelFormat::Nv12, PixelFormat::BayerRggb12, PixelFormat::Bgr8];
    for (format, number) in formats.into_iter().zip(1..) {
        let layout = Layout::new(4, 2, format).unwrap();
        let frame = Frame::copy_of(layout.clone(), &noise(layout.byte_len, 1));
        recording.append(&frame, 3 * number, Some(0.5), gaps(&[(Status::Lost, 2)])).unwrap();
    }
    recording.finish(gaps(&[(Status::Bad, 1)])).unwrap();
    let whole = std::fs::read(&path).unwrap();
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..3000 {
        let mut bytes = whole.clone();
        let at = random.usize(..bytes.len());
        bytes[at] = if random.bool() { random.u8(b'0'..=b'9') } else { random.u8(..) };
        std::fs::write(&path, bytes).unwrap();
        let taken = take_file(&path);
        assert!(!taken.is_empty());
        for taken in taken {
            match &taken.pixels {
                Ok(frame) => assert!(!values(frame).is_empty()),
                Err(problem) => assert!(!problem.contains("panicked"), "{problem}"),
            }
        }
    }
}
