//! A camera's controls, for threads other than the one that reads the camera.

use crossbeam_channel::{Receiver, Sender, bounded};
use parking_lot::Mutex;
use serde::Serialize;

use crate::error::Result;
use crate::settings::ControlValues;

/// One control that can be set.
#[derive(Debug, Clone, Serialize)]
pub(crate) struct ControlState {
    pub name: String,
    pub value: i64,
    pub least: i64,
    pub most: i64,
    pub is_switch: bool,
    /// Whether another control overrides it at present.
    pub is_inactive: bool,
    pub menu: Vec<(i64, String)>,
}

/// All the controls that the user has named so far, as the camera holds them.
type Answer = Result<ControlValues>;

/// Any thread may make a request. The thread that reads the camera answers between two frames.
#[derive(Debug, Default)]
pub(crate) struct RemoteControls {
    pub states: Mutex<Vec<ControlState>>,
    requests: Mutex<Vec<(ControlValues, Sender<Answer>)>>,
}

impl RemoteControls {
    pub fn request(&self, values: ControlValues) -> Receiver<Answer> {
        let (answer, answered) = bounded(1);
        self.requests.lock().push((values, answer));
        answered
    }

    /// Takes back a request that the camera has not yet seen, and says whether there was one.
    pub fn withdraw(&self, values: &ControlValues) -> bool {
        self.requests.lock().extract_if(.., |(asked, _)| asked == values).count() > 0
    }

    /// Answers every request. `unheard` gets the failures that nobody waits for.
    pub fn serve(&self, mut set: impl FnMut(&ControlValues) -> Answer, unheard: impl Fn(String)) {
        let requests = std::mem::take(&mut *self.requests.lock());
        for (values, answer) in requests {
            if let Err(Err(why)) = answer.send(set(&values)).map_err(|unsent| unsent.0) {
                unheard(why.to_string());
            }
        }
    }
}
