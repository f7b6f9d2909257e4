//! What the page can tell the run to do.

use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;

use super::editor::Editor;
use super::marking::MarkingStep;
use super::state::Watched;
use crate::error::{Error, Result};
use crate::settings::ControlValues;
use crate::teach::model::TaughtModel;

/// A camera looks at its requests between two frames, and twenty times a second while it waits.
const CAMERA_PATIENCE: Duration = Duration::from_secs(4);

#[derive(Deserialize)]
#[serde(tag = "do", rename_all = "lowercase")]
pub(super) enum Command {
    /// No value stands for the default. With `amend` it is undone together with the change before.
    Set {
        class: usize,
        key: String,
        value: Option<String>,
        #[serde(default)]
        amend: bool,
    },
    Teach(Stroke),
    Erase(Stroke),
    Marking {
        class: usize,
        #[serde(flatten)]
        step: MarkingStep,
    },
    /// For a class. It comes from a lesson, and never from the page.
    #[serde(skip)]
    UseModel {
        class: usize,
        taught: TaughtModel,
    },
    Undo,
    Control {
        name: String,
        value: i64,
    },
    Play,
    Pause,
    Seek {
        position: u64,
    },
    /// By frames, or to the neighbouring value of an axis.
    Step {
        by: i64,
        axis: Option<usize>,
    },
    /// To the next doubted frame.
    Search,
    Speed {
        fps: f64,
    },
}

#[derive(Deserialize)]
pub(super) struct Stroke {
    class: usize,
    /// Each as 0xRRGGBB.
    colors: Vec<u32>,
    tolerance: u8,
}

impl Stroke {
    fn colors(&self) -> Result<Vec<[u8; 3]>> {
        let color = |number: &u32| match number.to_be_bytes() {
            [0, color @ ..] => Ok(color),
            _ => Err(Error::settings(format!("{number} is no 24-bit colour"))),
        };
        self.colors.iter().map(color).collect()
    }
}

impl Command {
    pub fn execute(self, watched: &Arc<Watched>) -> Result<()> {
        let compiled = watched.viewport.compiler.latest().id;
        self.dispatch(watched)?;
        if watched.viewport.compiler.latest().id == compiled {
            return Ok(());
        }
        watched.survey.find_kinds();
        if let Some(player) = watched.viewport.player.as_ref().filter(|_| watched.is_running()) {
            player.count_again();
            // The frame that is paused at may suit the new settings, though it did not the old.
            // And the other way round, after an undo.
            let layout = watched.viewport.layout();
            let plan = &watched.viewport.compiler.latest().plan;
            if player.unshown().is_some() || layout.is_some_and(|it| plan.program(&it).is_err()) {
                player.retake();
            }
        }
        Ok(())
    }

    fn dispatch(self, watched: &Arc<Watched>) -> Result<()> {
        let editor = Editor::new(&watched.viewport, &watched.edits);
        let player = || {
            let player = watched.viewport.player.as_ref().filter(|_| watched.is_running());
            player.ok_or_else(|| {
                Error::settings("only a recording that writes no log can be paused or scrubbed")
            })
        };
        match self {
            Self::Set { class, key, value, amend } => editor.set(class, &key, value, amend),
            Self::Teach(stroke) => editor.teach(stroke.class, stroke.colors()?, stroke.tolerance),
            Self::Erase(stroke) => editor.erase(stroke.class, &stroke.colors()?, stroke.tolerance),
            Self::Marking { class, step } => watched.marking.lock().execute(watched, class, step),
            Self::UseModel { class, taught } => editor.use_model(class, taught),
            Self::Undo => editor.undo(),
            Self::Control { name, value } => {
                editor.note_controls(set_control(watched, name, value)?)
            }
            Self::Play => player().map(|player| player.play()),
            Self::Pause => player().map(|player| player.pause()),
            Self::Seek { position } => player().map(|player| player.seek(position)),
            Self::Step { by, axis: None } => player().map(|player| player.step(by)),
            Self::Step { by, axis: Some(axis) } => player().map(|player| {
                let from = player.playback().position;
                let to = watched.survey.index.lock().neighbour(from, axis, by > 0);
                to.map_or_else(|| player.pause(), |to| player.seek(to));
            }),
            Self::Search => player().map(|player| player.search()),
            Self::Speed { fps } if (1e-6..=1e9).contains(&fps) => {
                player().map(|player| player.set_fps(fps))
            }
            Self::Speed { fps } => Err(Error::settings(format!("cannot play at {fps} frames/s"))),
        }
    }
}

/// Gives all the controls that have been named, as the camera then holds them.
fn set_control(watched: &Watched, name: String, value: i64) -> Result<ControlValues> {
    let remote_controls = watched.viewport.remote_controls().filter(|_| watched.is_running());
    let remote_controls = remote_controls.ok_or_else(|| Error::settings("no camera is running"))?;
    let wanted = ControlValues(vec![(name, value.to_string())]);
    let answer = remote_controls.request(wanted.clone());
    let silent = || Error::input("the camera does not answer");
    match answer.recv_timeout(CAMERA_PATIENCE) {
        Ok(granted) => granted,
        Err(_) if remote_controls.withdraw(&wanted) => Err(silent()),
        Err(_) => answer.recv_timeout(CAMERA_PATIENCE).map_err(|_| silent())?,
    }
}
