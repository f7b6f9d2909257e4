//! Host work on a back end's output, written once for all back ends.

mod canvas;
pub(crate) mod crossings;
mod distance;
mod objects;
mod outline;
mod picture;
mod save;
mod split;

use std::path::Path;

pub(crate) use save::FrameName;
use save::Saver;

use crate::backend::{ChainOutput, reference};
use crate::error::{Error, Result};
use crate::frame::Frame;
use crate::plan::Program;
use crate::result::Counts;
use crate::settings::Settings;

/// Turns outputs into counts. Any thread may call it.
pub(crate) struct Finisher {
    verify: bool,
    measures: bool,
    saver: Option<Saver>,
}

impl Finisher {
    /// Writes nothing yet.
    pub fn new(settings: &Settings) -> Result<Self> {
        let verify = settings.engine.verify == Some(true);
        Ok(Self {
            verify,
            measures: settings.output.objects_csv.is_some(),
            saver: Saver::new(&settings.output)?,
        })
    }

    /// `frame` may be left out unless the plan [needs shapes](crate::plan::Plan::needs_shapes).
    pub fn finish(
        &self,
        frame: Option<&Frame>,
        program: &Program,
        mut outputs: Vec<ChainOutput>,
        name: FrameName<'_>,
    ) -> Result<Counts> {
        if let Some(frame) = frame.filter(|_| self.verify) {
            verify(frame, program, &outputs, name.number)?;
        }
        let (chain, output) = (&program.chains[0], &mut outputs[0]);
        if let (Some(rules), Some(label)) = (&chain.objects, chain.label) {
            output.objects = objects::select(
                std::mem::take(&mut output.objects),
                program.extent(),
                rules,
                label.rank,
            );
        }
        if let Some((frame, saver)) = frame.zip(self.saver.as_ref()) {
            saver.save(frame, program, chain, output, name)?;
        }
        let measured = frame
            .filter(|_| self.measures)
            .map(|frame| objects::measure(&output.objects, frame, program, chain));
        let found = output.threshold.map(|key| f64::from(key) - f64::from(chain.sample.sign_bit()));
        Ok(Counts {
            pixels: output.pixels,
            objects: chain.label.map(|_| output.objects.sums.len() as u64),
            threshold: found.or(chain.threshold),
            measured: measured.unwrap_or_default(),
            pixel_size: program.pixel_size,
        })
    }

    /// The folder that images are saved in.
    pub fn folder(&self) -> Option<&Path> {
        self.saver.as_ref().map(Saver::folder)
    }
}

fn verify(frame: &Frame, program: &Program, outputs: &[ChainOutput], number: u64) -> Result<()> {
    let expected = reference::run(frame, program);
    match outputs
        .iter()
        .zip(&expected)
        .find_map(|(found, expected)| found.difference_from(expected))
    {
        Some(difference) => Err(Error::internal(format!(
            "frame {number} failed --verify: {difference}. Do not trust this back end here"
        ))),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::backend::Snapshot;
    use crate::frame::{Layout, PixelFormat};
    use crate::notice::Notices;
    use crate::plan::Plan;

    #[test]
    fn verify_names_the_step_and_the_pixel_that_are_wrong() {
        let settings = Settings::new().with("threshold", 5).unwrap().with("verify", true).unwrap();
        let plan = Plan::new(&settings, &|_, _| unreachable!(), &Notices::default()).unwrap();
        let frame = Frame::copy_of(Layout::new(3, 2, PixelFormat::Gray8).unwrap(), &[9; 6]);
        let program = plan.program(frame.layout()).unwrap();
        let mut outputs = reference::run(&frame, &program);
        verify(&frame, &program, &outputs, 7).unwrap();

        let Snapshot::Mask(eroded) = &mut outputs[0].taps[1].1 else { panic!("not a mask") };
        eroded.words[0] ^= 0b100;
        let message = verify(&frame, &program, &outputs, 7).unwrap_err().to_string();
        let expected =
            "frame 7 failed --verify: after the step `erode`, pixel (2, 0, 0) is 1, not 0";
        assert!(message.starts_with(expected), "{message}");
    }
}
