//! Lays the masks that the back end has painted over each other, and adds what only the host
//! knows: which objects count, and the regions.

use std::ops::Range;

use super::request::DrawRequest;
use crate::count::Counted;
use crate::count::plan::{ClassInfo, ClassKind, Paint, Program};
use crate::error::{Error, Result};
use crate::frame::Window;
use crate::save::class_color;

const MASK_OPACITY: u8 = 80;
const REGION_BORDER: [u8; 4] = [255, 255, 255, 170];

fn tint(request: &DrawRequest, class: usize, opacity: u8) -> [u8; 4] {
    let [red, green, blue] = request.color(class).unwrap_or(class_color(class));
    [red, green, blue, opacity]
}

/// How a class's mask is painted, if any of it is shown. Without objects, its edge is the outline.
pub(super) fn paint(class: usize, info: &ClassInfo, request: &DrawRequest) -> Option<Paint> {
    let fill = if request.mask { tint(request, class, MASK_OPACITY) } else { [0; 4] };
    let edge =
        if request.outlines && !info.has_objects { tint(request, class, u8::MAX) } else { fill };
    (request.shows(class) && edge[3] > 0).then_some(Paint { fill, edge })
}

/// RGBA for each pixel of the window.
pub(super) struct Overlay<'a> {
    program: &'a Program,
    step: usize,
    pixels: Vec<[u8; 4]>,
}

impl<'a> Overlay<'a> {
    /// `step` is the picture's.
    pub fn new(program: &'a Program, step: usize) -> Self {
        Self { program, step, pixels: vec![[0; 4]; program.window.width * program.window.height] }
    }

    /// Later classes lie on top. Without a `plane`, a stack is drawn as its projection.
    pub fn draw(&mut self, counted: &Counted, request: &DrawRequest, plane: Option<usize>) {
        for output in &counted.outputs {
            let painted = self.pixels.iter_mut().zip(&output.overlay);
            painted.filter(|(_, top)| top[3] > 0).for_each(|(pixel, top)| *pixel = *top);
        }
        let Window { width, height, .. } = self.program.window;
        let planes = plane.map_or(0..self.program.layout.depth, |plane| plane..plane + 1);
        for (class, info) in counted.catalog.classes.iter().enumerate() {
            if let ClassKind::Own { chain } = info.kind
                && let Some((mask, paint)) =
                    counted.chain_mask(chain).zip(paint(class, info, request))
            {
                let all = (0..height).flat_map(|y| (0..width).map(move |x| (x, y)));
                let set = all
                    .filter(|&(x, y)| planes.clone().any(|z| mask.get((x, y, z))))
                    .map(|(x, y)| (y, x..x + 1, 0));
                let fill = request.mask.then_some(paint.fill);
                self.outline(&Vec::from_iter(set), fill, Some(paint.edge));
            }
        }
        for (class, info) in counted.catalog.classes.iter().enumerate() {
            if !info.has_objects || !request.shows(class) {
                continue;
            }

            let is_subset = matches!(info.kind, ClassKind::Subset { .. });
            let runs =
                counted.runs_of(class).filter(|run| planes.contains(&(run.row as usize / height)));
            let runs = runs.map(|run| (run.row as usize % height, run.xs(), run.object));
            let fill = (is_subset && request.mask).then(|| tint(request, class, MASK_OPACITY));
            self.outline(
                &Vec::from_iter(runs),
                fill,
                request.outlines.then(|| tint(request, class, u8::MAX)),
            );
        }
        if let Some(map) = &self.program.regions {
            let zones = map.stretches().map(|(y, xs, zone, _)| (y, xs, zone as u32));
            self.outline(&Vec::from_iter(zones), None, Some(REGION_BORDER));
        }
    }

    /// Draws shapes that are given as rows, columns and a number for each shape.
    fn outline(
        &mut self,
        runs: &[(usize, Range<usize>, u32)],
        fill: Option<[u8; 4]>,
        edge: Option<[u8; 4]>,
    ) {
        let Window { width, height, .. } = self.program.window;
        // With a rim of zeros. In a stack, later planes hide earlier ones.
        let stride = width + 2;
        let mut shapes = vec![0; stride * (height + 2)];
        for (y, xs, number) in runs {
            shapes[(y + 1) * stride + 1..][xs.clone()].fill(number + 1);
        }
        for (x, y) in runs.iter().flat_map(|(y, xs, _)| xs.clone().map(move |x| (x, y))) {
            let at = (y + 1) * stride + x + 1;
            let is_edge = [at - 1, at + 1, at - stride, at + stride]
                .iter()
                .any(|&by| shapes[by] != shapes[at]);
            if let Some(color) = edge.filter(|_| is_edge).or(fill) {
                self.pixels[y * width + x] = color;
            }
        }
    }

    /// As large as the picture. Where that leaves pixels out, the most opaque one stands for them.
    pub fn to_png(&self) -> Result<Vec<u8>> {
        let (layout, window, step) = (&self.program.layout, &self.program.window, self.step);
        let [columns, rows] = [layout.width, layout.height].map(|side| side.div_ceil(step));
        let mut whole = vec![[0; 4]; columns * rows];
        for (row, y) in self.pixels.chunks_exact(window.width).zip(window.top..) {
            for (pixel, x) in row.iter().zip(window.left..).filter(|(pixel, _)| pixel[3] > 0) {
                let place = &mut whole[y / step * columns + x / step];
                *place = std::cmp::max_by_key(*place, *pixel, |color| color[3]);
            }
        }
        let mut png = Vec::new();
        let mut encoder = png::Encoder::new(&mut png, columns as u32, rows as u32);
        encoder.set_color(png::ColorType::Rgba);
        encoder.set_compression(png::Compression::Fastest);
        let mut writer = encoder.write_header().map_err(Error::internal)?;
        writer.write_image_data(whole.as_flattened()).map_err(Error::internal)?;
        writer.finish().map_err(Error::internal)?;
        Ok(png)
    }
}
