//! Puts planes into the one buffer of their stack as they come.

use rayon::prelude::*;

use super::projection;
use super::reduction::Reduction;
use crate::capture::content::Content;
use crate::capture::feed::scratch_pool;
use crate::capture::part::{FramePart, is_arranged_alike};
use crate::error::{Error, Result};
use crate::frame::{Buffer, Frame, Layout, Loan, Model, Pool};
use crate::workers::in_parallel;

/// Less work than this is not worth handing to another thread.
const LEAST_SHARE_BYTES: usize = 128 << 10;
/// The most that planes take while they wait to be decoded side by side.
const MOST_BATCH_BYTES: usize = 64 << 20;

/// Reads `planes` into one frame. Errors call the stack `name`.
pub(crate) fn assemble(
    reduction: Reduction,
    name: &str,
    planes: Vec<Content>,
    loan: Loan,
) -> Result<Frame> {
    let mut planes = planes.into_iter();
    let depth = planes.len();
    let first = planes.next().ok_or_else(|| Error::input("there are no planes").about(name))?;
    let mut assembly = Assembly::start(reduction, name, depth, first, loan, scratch_pool())?;
    planes.try_for_each(|plane| assembly.add(plane))?;
    assembly.finish()
}

/// A stack that is being read. It holds only a few planes outside the stack's own buffer.
pub(crate) struct Assembly {
    reduction: Reduction,
    name: String,
    /// The layout of the first plane, which the others must share.
    plane: Layout,
    buffer: Buffer,
    placed: usize,
    /// How many planes wait until they are decoded side by side.
    batch_len: usize,
    waiting: Vec<Content>,
    scratch: Pool,
}

impl Assembly {
    /// Begins a stack that is to get `depth` planes, with `first` among them.
    pub fn start(
        reduction: Reduction,
        name: &str,
        depth: usize,
        first: Content,
        loan: Loan,
        scratch: Pool,
    ) -> Result<Self> {
        let first = FramePart::new(first, &scratch)?;
        let plane = first.layout().clone();
        if plane.depth > 1 && depth > 1 {
            return Err(Error::input("this frame is a stack already, and no plane").about(name));
        }
        let layout = reduction.layout(&plane, depth);
        let buffer = layout.and_then(|it| loan.buffer(it)).map_err(|it| it.about(name))?;
        let (name, waiting) = (name.to_owned(), Vec::new());
        let batch_len = 4 * in_parallel(rayon::current_num_threads).min(32);
        let mut assembly =
            Self { reduction, name, plane, buffer, placed: 0, batch_len, waiting, scratch };
        assembly.place(vec![first])?;
        Ok(assembly)
    }

    pub fn add(&mut self, plane: Content) -> Result<()> {
        let is_decoded = matches!(plane, Content::Frame(_));
        self.waiting.push(plane);
        let is_batch_full = self.waiting.len() >= self.batch_len
            || self.waiting.len() * self.plane.byte_len >= MOST_BATCH_BYTES;
        if is_decoded || is_batch_full { self.read_waiting() } else { Ok(()) }
    }

    pub fn finish(mut self) -> Result<Frame> {
        self.read_waiting()?;
        Ok(self.buffer.into())
    }

    fn read_waiting(&mut self) -> Result<()> {
        let (waiting, scratch) = (std::mem::take(&mut self.waiting), &self.scratch);
        let planes = self.side_by_side(waiting, |plane| FramePart::new(plane, scratch))?;
        if let Some(index) = planes.iter().position(|it| !is_alike(it.layout(), &self.plane)) {
            let (z, found, first) = (self.placed + index, planes[index].layout(), &self.plane);
            return Err(Error::input(match found.to_string() == first.to_string() {
                true => format!("plane {z} of the stack has other channels than its first"),
                false => format!("plane {z} of the stack is {found}, and its first is {first}"),
            })
            .about(&self.name));
        }
        self.place(planes)
    }

    fn place(&mut self, planes: Vec<FramePart>) -> Result<()> {
        let (layout, count) = (self.buffer.layout().clone(), planes.len());
        let (plane, scratch, least) = (&self.plane, &self.scratch, self.least_share());
        match self.reduction {
            Reduction::Volume => {
                let stride = (layout.plane_stride as usize).max(plane.byte_len);
                let places = self.buffer.bytes_mut().chunks_mut(stride).skip(self.placed);
                let pairs: Vec<_> = planes.into_iter().zip(places).collect();
                let written = map_in_order(pairs, least, |(it, bytes)| {
                    it.write(plane, &mut bytes[..plane.byte_len], scratch)
                })?;
                written.into_iter().for_each(|plane| self.buffer.completeness &= plane);
            }
            Reduction::Maximum => {
                let flat =
                    |it: FramePart| projection::flat(it.into_frame(scratch)?, &layout, scratch);
                for (index, frame) in self.side_by_side(planes, flat)?.iter().enumerate() {
                    self.buffer.completeness &= frame.completeness();
                    let bytes = self.buffer.bytes_mut();
                    match self.placed + index {
                        0 => bytes.copy_from_slice(frame.bytes()),
                        _ => projection::keep_larger(layout.sample, bytes, frame.bytes()),
                    }
                }
            }
        }
        self.placed += count;
        Ok(())
    }

    fn side_by_side<T: Send, U: Send>(
        &self,
        planes: Vec<T>,
        work: impl Fn(T) -> Result<U> + Send + Sync,
    ) -> Result<Vec<U>> {
        map_in_order(planes, self.least_share(), work)
    }

    fn least_share(&self) -> usize {
        LEAST_SHARE_BYTES.div_ceil(self.plane.byte_len)
    }
}

/// Shares the work out in portions of at least `least`. The error is that of the first to fail in
/// the list, so that it does not depend on timing.
fn map_in_order<T: Send, U: Send>(
    items: Vec<T>,
    least: usize,
    work: impl Fn(T) -> Result<U> + Send + Sync,
) -> Result<Vec<U>> {
    if items.len() < 2 * least {
        return items.into_iter().map(work).collect();
    }
    let outcomes: Vec<_> =
        in_parallel(|| items.into_par_iter().with_min_len(least).map(work).collect());
    outcomes.into_iter().collect()
}

fn is_alike(a: &Layout, b: &Layout) -> bool {
    let form = |it: &Layout| (it.width, it.height, it.depth, it.sample, it.bits);
    // `copy_plane` leaves out the chroma, so YUV planes must be copied as one block.
    let needs_same_strides = matches!(a.model, Model::Yuv(_));
    form(a) == form(b) && a.model == b.model && (!needs_same_strides || is_arranged_alike(a, b))
}
