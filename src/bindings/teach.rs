//! Teaches a model from images and marks that are in memory.

use std::path::Path;

use super::Interrupt;
use super::options::Request;
use crate::error::Result;
use crate::frame::Frame;
use crate::notice::{Notice, Notices};
use crate::teach::examples::read_frame;
use crate::teach::model::{self, Example, Marks, TaughtModel};

pub enum GivenMarks {
    Points(Vec<[f64; 2]>),
    Mask(Frame),
}

pub fn frame_to_teach(path: &Path, request: &Request) -> Result<Frame> {
    read_frame(path, &request.settings)
}

pub fn teach(
    request: &Request,
    (images, steps): (Vec<(Frame, GivenMarks)>, Option<usize>),
    interrupt: Interrupt<'_>,
) -> Result<(TaughtModel, Vec<Notice>)> {
    let examples = images.into_iter().enumerate().map(|(index, (frame, marks))| {
        let name = format!("image {index}");
        let marks = match marks {
            GivenMarks::Points(points) => Marks::Points(points),
            GivenMarks::Mask(mask) => {
                Marks::of_mask(&mask, &frame).map_err(|why| why.about(&name))?
            }
        };
        Ok(Example { name, frame, area: request.settings.scene.roi, marks })
    });
    let (examples, (listener, notices)) = (examples.collect::<Result<Vec<_>>>()?, Notices::kept());
    let (options, steps) = (request.settings.counting.clone(), steps.unwrap_or(model::USUAL_STEPS));
    let taught = model::learn(&examples, options, steps, &|_| interrupt(), &listener)?;
    Ok((taught, std::mem::take(&mut notices.lock())))
}
