//! Random programs with frames to run them on, and what the reference makes of them.
//!
//! The agreement test runs many of them. A new OpenCL driver runs a few before it is trusted.

use std::sync::{Arc, LazyLock};

use fastrand::Rng;

use super::{ChainOutput, reference};
use crate::count::plan::model::{
    FindDepth, Layer, MiddleBand, Network, Normalize, TOP_LEVEL, TrainedModel,
};
use crate::count::plan::{
    AutoThreshold, Axis, Chain, ColorTable, Correct, Gather, Intensity, KeyRange, Label, Morph,
    Narrow, Operand, Paint, Program, Prominence, Purpose, Select, Smooth, Split, Step, Tap, Test,
    TopHat, spans,
};
use crate::frame::{
    Calibration, ChannelId, Extent, Frame, Layout, Loan, Model, PixelFormat, Sample, Window,
    YuvMatrix,
};
use crate::settings::Method;

const METHODS: [Method; 3] = [Method::Auto, Method::Otsu, Method::Triangle];
const WIDTHS: [usize; 15] = [1, 2, 3, 31, 32, 33, 63, 64, 65, 127, 128, 129, 200, 1936, 4200];

/// Half of all colours at random, a box that most noise lies outside, and the dark corner.
static TABLES: LazyLock<[Arc<ColorTable>; 3]> = LazyLock::new(|| {
    let mut rng = Rng::with_seed(1);
    let mut colors = |count, [r, g, b]: [std::ops::RangeInclusive<u8>; 3]| -> Vec<_> {
        (0..count).map(|_| [rng.u8(r.clone()), rng.u8(g.clone()), rng.u8(b.clone())]).collect()
    };
    [
        ColorTable::from_list(&colors(400_000, [0..=255, 0..=255, 0..=255]), 1),
        ColorTable::from_list(&colors(100_000, [30..=200, 90..=255, 1..=140]), 1),
        ColorTable::from_list(&[[0, 0, 0]], 170),
    ]
    .map(Arc::new)
});

pub(super) struct Case {
    /// Several, so that a device takes them as a batch.
    pub frames: Vec<Frame>,
    pub program: Arc<Program>,
    /// For each frame.
    pub expected: Vec<Vec<ChainOutput>>,
}

impl Case {
    /// A small one is quick enough for a simulator.
    pub fn new(seed: u64, is_small: bool) -> Self {
        let rng = &mut Rng::with_seed(seed);
        let layout = layout(rng, is_small);
        let draw = pick(rng, &[noise, noise, noise, discs, discs, outliers]);
        let frames: Vec<_> = (0..pick(rng, &[1, 1, 2, 3])).map(|_| draw(rng, &layout)).collect();
        let window = if rng.u8(..3) == 0 { window(rng, &layout) } else { layout.whole() };
        let chains =
            (0..rng.usize(1..=2)).map(|_| chain(rng, &layout, &window, is_small)).collect();

        // Most stacks are as deep as a model needs them to be for its side views.
        let deep = (20 + window.width / 4) as f64;
        let scale = Calibration {
            pixel_size: Some([1.0; 2]),
            plane_spacing: Some(pick(rng, &[0.5, 9.0, deep, deep, deep, 500.0])),
        };
        let program =
            Arc::new(Program { layout, window, chains, scale, regions: None, in_blue: None })
                .for_frame(&frames[0]);
        let expected = frames.iter().map(|frame| reference::run(frame, &program)).collect();
        Self { expected, frames, program }
    }

    /// The first thing in which the outputs for one of the frames differ from the reference's.
    pub fn difference(&self, frame: usize, found: &[ChainOutput]) -> Option<String> {
        let expected = &self.expected[frame];
        if found.len() != expected.len() {
            return Some("a chain is missing".into());
        }
        found.iter().zip(expected).find_map(|(found, expected)| found.difference_from(expected))
    }
}

fn pick<T: Clone>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())].clone()
}

fn noise(rng: &mut Rng, layout: &Layout) -> Frame {
    let mut bytes = vec![0; layout.byte_len];
    rng.fill(&mut bytes);
    frame_of(layout, &bytes)
}

/// Bright discs that overlap, which make the necks and the wide objects that noise lacks.
fn discs(rng: &mut Rng, layout: &Layout) -> Frame {
    let mut bytes = vec![0_u8; layout.byte_len];
    let (extent, largest) = (layout.extent(), pick(rng, &[4, 12, 40, 400]));
    for _ in 0..=(extent.width * extent.height / (largest * largest)).min(60) {
        let (centre_x, centre_y) = (rng.usize(..extent.width), rng.usize(..extent.height));
        let (radius, level) = (rng.usize(1..=largest), rng.u8(60..));
        for (x, y, z) in extent.points() {
            if x.abs_diff(centre_x).pow(2) + y.abs_diff(centre_y).pow(2) <= radius * radius {
                for channel in 0..layout.channels() {
                    let within_row = layout.bit_packing.map_or(0, |it| x * it.bits() / 8);
                    let start = layout.offset(x, y, z, channel) + within_row;
                    bytes[start..][..layout.sample.bytes()].fill(level);
                }
            }
        }
    }
    frame_of(layout, &bytes)
}

/// Dim discs on faint noise, with a few hot pixels, or a border of zeros.
fn outliers(rng: &mut Rng, layout: &Layout) -> Frame {
    let dim = |&byte: &u8| 60 + byte / 32 + rng.u8(..2);
    let mut bytes = Vec::from_iter(
        discs(&mut Rng::with_seed(layout.byte_len as u64), layout).bytes().iter().map(dim),
    );
    let (hot, len) = (rng.u8(200..), bytes.len());
    (0..pick(rng, &[0, 1, 1 + len / 200])).for_each(|_| bytes[rng.usize(..len)] = hot);
    bytes[..pick(rng, &[0, len / 8, len / 3, len / 2])].fill(pick(rng, &[0, 0, 255]));
    frame_of(layout, &bytes)
}

fn layout(rng: &mut Rng, is_small: bool) -> Layout {
    let width = pick(rng, &WIDTHS[..WIDTHS.len() - 2 * usize::from(is_small)]);
    let tallest = if is_small {
        9
    } else if width == 200 {
        600
    } else {
        70
    };
    let height = if rng.bool() { rng.usize(1..=4) } else { rng.usize(1..=tallest) };
    let samples =
        [Sample::U8, Sample::I8, Sample::U16, Sample::I16, Sample::U32, Sample::I32, Sample::F32];
    let sample = pick(rng, &samples);
    let channels =
        Model::Channels((1..=4).map(|number| ChannelId { number, name: None }).collect());
    let mut layout = match rng.u8(..8) {
        0 => Layout::planar(width, height, pick(rng, &[Model::Gray, Model::Rgb, channels]), sample),
        1 => Layout::interleaved(
            width,
            height,
            pick(rng, &[Model::Gray, Model::Rgb, channels]),
            sample,
            4,
        ),
        _ => {
            let formats: Vec<_> = PixelFormat::all().collect();
            // The others would be outnumbered by the Bayer formats.
            let format = match pick(rng, &formats) {
                bayer if bayer.to_string().starts_with("bayer") && rng.bool() => {
                    pick(rng, &formats)
                }
                format => format,
            };
            let width = width.next_multiple_of(format.width_step());
            let stride = format.row_bytes(width) + pick(rng, &[0, 0, 2, 6, 64]);
            Layout::with_row_stride(width, height, format, stride)
        }
    }
    .unwrap();
    if let Model::Yuv(chroma) = &mut layout.model {
        chroma.matrix = YuvMatrix::new(0.2126, 0.0722, rng.bool());
    }
    if rng.u8(..5) == 0 && width < 200 {
        layout.depth = rng.usize(2..=4);
        layout.plane_stride = layout.byte_len as isize;
        layout.byte_len *= layout.depth;
    }
    if rng.u8(..4) == 0 { layout.bottom_up() } else { layout }
}

fn window(rng: &mut Rng, layout: &Layout) -> Window {
    let (left, top) = (rng.usize(..layout.width), rng.usize(..layout.height));
    let (width, height) = (rng.usize(1..=layout.width - left), rng.usize(1..=layout.height - top));
    Window { left, top, width, height }
}

fn chain(rng: &mut Rng, layout: &Layout, window: &Window, is_small: bool) -> Chain {
    let mut steps = Vec::new();
    if layout.sample.bits() > 16 && rng.bool() {
        let narrow = Narrow::new(select(rng, layout), layout.sample, rng.bool());
        let (method, invert) = (pick(rng, &METHODS), narrow.invert);
        let blank = (layout.sample == Sample::F32).then_some(narrow.blank());
        let threshold = AutoThreshold { method, bins: 1 << 16, invert, scale: 1024, blank };
        steps.extend([Step::Narrow(narrow), Step::AutoThreshold(threshold)]);
    } else if layout.sample.bits() <= 16 && rng.bool() {
        steps.push(Step::Extract(select(rng, layout)));
        steps.extend(plane_steps(rng, layout.sample.unsigned(), window));
    } else {
        steps.push(Step::Classify(test(rng, layout)));
    }
    let is_flat = layout.depth == 1;
    let extent = Extent { width: window.width, height: window.height, depth: layout.depth };
    let mut split = (is_flat && rng.bool()).then(|| Split::at_necks(extent));
    steps.extend((0..pick(rng, &[0, 0, 1, 2, 3])).map(|_| Step::Morph(morph(rng, layout))));
    steps.extend((rng.u8(..3) == 0).then_some(Step::FillHoles));
    if steps[0].writes() == Some(Operand::Plane) && rng.u8(..if is_flat { 4 } else { 2 }) == 0 {
        steps.truncate(
            steps.iter().take_while(|step| step.writes() == Some(Operand::Plane)).count(),
        );
        if window.width <= 200 && rng.u8(..4) != 0 {
            steps.push(Step::Normalize(Normalize { invert: rng.bool() }));
            steps.push(Step::FindDepth(find_depth(rng, window, is_small, is_flat)));
        }
        steps.push(Step::Threshold(KeyRange { low: 1, high: 0xffff }));
        split = is_flat.then_some(Split::Depth(Prominence {
            least_peak: pick(rng, &[0, 100, 30_000]),
            least_rise: pick(rng, &[1, 20, 5000]),
            least_share: pick(rng, &[0, 50, 256]),
        }));
    }
    let paint = Paint { fill: [1, 2, 3, 4], edge: [250, 251, 252, 253] };
    steps.extend((rng.u8(..4) == 0).then_some(Step::Paint(paint)));
    let correct = steps.iter().find_map(|step| match step {
        Step::Correct(correct) => Some(correct.clone()),
        _ => None,
    });
    // Without taps, a back end may do several steps at once.
    let has_taps = rng.u8(..4) != 0;
    let tapped = steps.into_iter().flat_map(|step| {
        let purpose = Purpose::Verify(step.name());
        let tap = step.writes().map(|operand| Step::Tap(Tap { operand, purpose }));
        [Some(step), tap.filter(|_| has_taps)].into_iter().flatten()
    });
    let sample = layout.sample;
    let label = (rng.u8(..4) != 0).then(|| Label {
        rank: rng.u32(1..=3),
        keep_runs: rng.bool(),
        split,
        outlines: is_flat && rng.bool(),
        brightness: sample.bits() <= 16 && rng.bool(),
    });
    let intensity = Intensity { select: select(rng, layout), correct, sample };
    let other = |_| Intensity { select: select(rng, layout), correct: None, sample };
    let other_intensities = (0..usize::from(has_taps)).map(other).collect();
    Chain {
        steps: tapped.collect(),
        label,
        objects: None,
        intensity,
        other_intensities,
        sample,
        threshold: None,
    }
}

/// A small model of random numbers, whose activations are seldom all 0 or all 127.
fn find_depth(rng: &mut Rng, window: &Window, is_small: bool, is_flat: bool) -> FindDepth {
    // A driver's test has few stacks, so none of them may be passed over.
    let dark =
        if is_flat || !is_small { [0, 30, 60, 127][(window.width + window.height) % 4] } else { 0 };
    // Each layer's outputs, side, stride and skip.
    let network = |rng: &mut Rng, shapes: &[(usize, usize, usize, Option<usize>)]| {
        let mut inputs = 4;
        let layers = shapes.iter().map(|&(outputs, side, stride, skip)| {
            let inputs = std::mem::replace(&mut inputs, outputs);
            let spread = 4000 * (side * side * inputs).isqrt() as i32;
            let mut numbers = |range: std::ops::Range<i32>| {
                (0..outputs).map(|_| rng.i32(range.clone())).collect()
            };
            let (biases, multipliers) =
                (numbers(0..spread), numbers(1..(128 << Layer::SHIFT) / spread));
            let weights = (0..outputs * side * side * inputs).map(|_| rng.i8(..)).collect();
            Layer { side, stride, inputs, weights, biases, multipliers, skip }
        });
        Network::new(layers.collect()).unwrap().passing_over(dark)
    };
    let wide = if is_small { 16 } else { 48 };
    let cells =
        network(rng, &[(16, 3, 1, None), (wide, 3, 2, None), (16, 1, 1, None), (8, 3, 1, Some(0))]);
    // A device runs the third and the fourth layer of this one together, unless they are too wide.
    let [wide, narrow] = [[16, 16], [32, 16], [48, 32], [64, 64], [80, 16]][window.height % 5];
    let third = (wide, 3, 1, Some(0));
    let joined = [(16, 3, 1, None), (16, 3, 2, None), third, (narrow, 1, 1, None), (8, 1, 1, None)];
    let cells =
        if window.width.is_multiple_of(3) { network(&mut rng.clone(), &joined) } else { cells };
    let shallow = network(rng, &[(16, 3, 2, None), (8, 1, 1, None)]);
    // Only a deeper one has blocks of several squares, which can be uneven.
    let deep = network(&mut rng.clone(), &[(16, 3, 2, None), (16, 3, 2, None), (8, 1, 1, None)]);
    let size = if dark > 0 { deep } else { shallow };
    // A simulator has no time for a plane that is enlarged much.
    let least = if is_small { 13 + window.width / 4 } else { 6 + window.height / 40 } as u8;
    let model = TrainedModel {
        curve: (0..=TOP_LEVEL).map(|level| (level.isqrt() * 4) as u8).collect(),
        cells,
        diameter: 13,
        widest: if dark > 0 { 16 } else { 13 },
        size,
        size_step: pick(rng, &[64, 100, 128, 1024]),
        size_diameters: (0..128).map(|_| rng.u8(least..=least + 30)).collect(),
        prominence: Prominence { least_peak: 0, least_rise: 1, least_share: 0 },
        least_area: [0; 2],
        least_confidence: 100,
    };
    let diameter = pick(rng, &[None, None, Some(least.into()), Some(200)]);
    let tile_side = if is_small { 24 } else { pick(rng, &[40, 100, FindDepth::TILE_SIDE]) };
    let least_weight = [1, 1, 1 << 16, 1 << 20, u32::MAX][window.height % 5];
    let band = MiddleBand { least_rows: 4, least_weight, least_diameter: u32::from(least) + 8 };
    FindDepth { model: model.into(), diameter, least_confidence: rng.f64(), tile_side, band }
}

/// From an extracted plane to a mask.
fn plane_steps(rng: &mut Rng, sample: Sample, window: &Window) -> Vec<Step> {
    let ceiling = *sample.keys().end();
    let mut steps = Vec::new();
    if rng.bool() {
        // Small gains make the narrow histograms that real frames have.
        let most_gain = pick(rng, &[300, 3000, 1 << 17, u32::MAX]);
        let most_reference = pick(rng, &[0, ceiling]);
        let pixel =
            |_| [rng.u32(..=ceiling / 4) | rng.u32(..=most_reference) << 16, rng.u32(..=most_gain)];
        steps.push(Step::Correct(Correct {
            pixels: (0..window.width * window.height).map(pixel).collect(),
            ceiling,
        }));
    }
    for axis in [Axis::X, Axis::Y] {
        if rng.u8(..3) == 0 {
            let taps = pick(rng, &[1, 3, 9, 41]);
            let weights = (0..taps).map(|_| rng.u32(..=(1 << 15) / taps)).collect();
            steps.push(Step::Smooth(Smooth { axis, weights, shift: 15 }));
        }
    }
    if rng.u8(..3) == 0 {
        let dark_detail = rng.bool().then_some(ceiling as u16);
        steps.push(Step::TopHat(TopHat {
            radius: pick(rng, &[1, 2, 5, 16, 62, 63, 100, 513]),
            dark_detail,
        }));
    }
    steps.push(match rng.u8(..5) {
        0 => Step::Threshold(keys(rng, sample)),
        1 => Step::Lookup((0..1024).map(|_| rng.u64(..)).collect()),
        _ => Step::AutoThreshold(AutoThreshold {
            method: pick(rng, &METHODS),
            bins: ceiling as usize + 1,
            invert: rng.bool(),
            scale: pick(rng, &[1024, 1024, 1024, 0, 700, 16_384]),
            blank: None,
        }),
    });
    steps
}

fn select(rng: &mut Rng, layout: &Layout) -> Select {
    match rng.u8(..4) {
        _ if !layout.is_color() => Select::Channel(rng.usize(..layout.channels())),
        0 => Select::Max,
        1 if layout.sample.bits() <= 16 => Select::Luma,
        _ => Select::Channel(rng.usize(..3)),
    }
}

fn test(rng: &mut Rng, layout: &Layout) -> Test {
    if matches!(layout.sample, Sample::U8 | Sample::U16) && rng.bool() {
        let shift = if layout.sample == Sample::U8 { 0 } else { pick(rng, &[8, 8, 7]) };
        return Test::Colors { table: pick(rng, &TABLES[..]), shift };
    }
    Test::Range { select: select(rng, layout), keys: keys(rng, layout.sample) }
}

/// Very dense and very sparse noise as well, since large elements leave nothing of any other.
fn keys(rng: &mut Rng, sample: Sample) -> KeyRange {
    let (low, high) = sample.keys().into_inner();
    let share = pick(rng, &[0.0, 0.004, 0.02, 0.2, 0.5, 0.6, 0.8, 0.98, 0.996, 1.0]);
    let split = low + (f64::from(high - low) * share) as u32;
    match rng.u8(..20) {
        0 => KeyRange::EMPTY,
        1..10 => KeyRange { low, high: split },
        _ => KeyRange { low: split, high },
    }
}

fn morph(rng: &mut Rng, layout: &Layout) -> Morph {
    let reach = pick(rng, &[1, 1, 2, 4, 31]);
    let depth_reach = if layout.depth > 1 { reach.min(2) } else { 0 };
    let mut offsets = Vec::new();
    for _ in 0..rng.usize(1..=5) {
        let dx = rng.i32(-reach..=reach);
        let dy_reach = if rng.bool() { reach.min(2) } else { reach };
        let (dy, dz) = (rng.i32(-dy_reach..=dy_reach), rng.i32(-depth_reach..=depth_reach));
        offsets.extend((dx..=rng.i32(dx..=reach)).map(|dx| [dx, dy, dz]));
    }
    if rng.u8(..20) == 0 {
        offsets.extend((-31..=31).map(|dx| [dx, 0, 0]));
    }
    let gather = pick(rng, &[Gather::All, Gather::Any]);
    Morph { gather, outside: rng.u8(..3) == 0, spans: spans(&offsets).into() }
}

fn frame_of(layout: &Layout, bytes: &[u8]) -> Frame {
    let mut buffer = Loan::unpooled().buffer(layout.clone()).expect("a case's frame is small");
    buffer.bytes_mut().copy_from_slice(bytes);
    buffer.into()
}
