//! Things the user should know that do not end the run.

use std::collections::HashSet;
use std::sync::Arc;

use parking_lot::Mutex;

type Listener = dyn Fn(&str) + Send + Sync;

/// Passes notices to whoever runs the pipeline. Any thread may use a clone.
#[derive(Clone)]
pub(crate) struct Notices {
    listener: Arc<Listener>,
    said: Arc<Mutex<HashSet<String>>>,
}

impl Notices {
    pub fn new(listener: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self { listener: Arc::new(listener), said: Arc::default() }
    }

    pub fn say(&self, text: impl AsRef<str>) {
        (self.listener)(text.as_ref());
    }

    /// Says `text` unless it was said before, for what would otherwise repeat with every frame.
    pub fn once(&self, text: impl AsRef<str>) {
        let is_new = self.said.lock().insert(text.as_ref().to_owned());
        if is_new {
            self.say(text);
        }
    }
}

impl Default for Notices {
    /// Notices that nobody hears.
    fn default() -> Self {
        Self::new(|_| {})
    }
}

#[cfg(test)]
impl Notices {
    /// Notices that are kept in the list returned beside them.
    pub fn recorded() -> (Self, Arc<Mutex<Vec<String>>>) {
        let heard = Arc::new(Mutex::new(Vec::new()));
        let list = Arc::clone(&heard);
        (Self::new(move |text| list.lock().push(text.to_owned())), heard)
    }
}
