//! Finds a threshold or a diameter in one image, for all frames to use.

use std::sync::Arc;

use super::Class;
use crate::count::plan::correction::ControlImage;
use crate::count::plan::counterstain::has_blue_counterstain;
use crate::count::plan::rule::Rule;
use crate::count::plan::scope::Scope;
use crate::count::plan::{Chain, Loader, Program, Step};
use crate::error::{Error, Result};
use crate::frame::Model;
use crate::settings::Method;

impl Class {
    /// Finds the threshold in `control`, and makes it a fixed one.
    pub(super) fn hold_threshold(
        &mut self,
        control: &ControlImage,
        scope: &Scope,
        loader: &dyn Loader,
    ) -> Result<()> {
        let mut program = self.trial_program(control, scope)?;
        if let Some(key) = loader.try_out(&control.frame, &program)?.threshold {
            self.rule.hold(program.chains[0].value_of(key));
        }
        // Only `auto` tells objects from noise, so it judges the control whatever the method is.
        for step in &mut program.chains[0].steps {
            if let Step::AutoThreshold(step) = step {
                step.method = Method::Auto;
            }
        }
        if loader.try_out(&control.frame, &program)?.pixels == 0 {
            scope.notices.once(format!(
                "{control} looks empty, so the threshold that is held comes from its noise, and \
                 other frames may be counted wrongly: name an image that has objects"
            ));
        }
        self.control = Some((control.to_string(), control.frame.layout().sample));
        Ok(())
    }

    pub(super) fn hold_diameter(
        &mut self,
        first: &ControlImage,
        scope: &Scope,
        loader: &dyn Loader,
    ) -> Result<()> {
        let trial = loader.try_out(&first.frame, &self.trial_program(first, scope)?)?;
        if trial.pixels == 0 {
            return Err(Error::settings(
                "--diameter first: the first frame shows no nuclei. Give their diameter in pixels, or auto",
            ));
        }
        if let Rule::Model { step, .. } = &mut self.rule {
            step.diameter = trial.diameter;
        }
        Ok(())
    }

    /// The class's steps for an image that an option names, which is corrected as frames are.
    fn trial_program(&self, control: &ControlImage, scope: &Scope) -> Result<Program> {
        let layout = control.frame.layout();
        let scope = Scope { roi: scope.roi, ..Scope::default() };
        let fit = || {
            let window = scope.window(layout)?;
            let sees_blue = layout.is_color() && has_blue_counterstain(&control.frame, &window);
            // A grey control is of the class's channel, whatever that is called in the frames.
            let channel = self.channel_for(None, sees_blue).filter(|_| layout.model != Model::Gray);
            let chains =
                vec![Chain { label: None, ..self.chain_of(channel, &[], layout, &scope)? }];
            Ok(Program {
                layout: layout.clone(),
                window,
                chains,
                scale: layout.calibration,
                regions: None,
                in_blue: None,
            })
        };
        let program = fit().map_err(|why: Error| why.about(control))?;
        Ok(Arc::unwrap_or_clone(Arc::new(program).for_frame(&control.frame)))
    }
}
