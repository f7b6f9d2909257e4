//! Changes the settings as the page asks, and takes changes back.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::count::plan::{ColorTable, Colors};
use crate::error::{Error, Result};
use crate::pipeline::{CompiledSettings, TaughtLists, Viewport};
use crate::settings::{
    ControlValues, CountingSettings, ModelChoice, Opening, Settings, Shape, Value, Whole,
};

const MOST_UNDONE: usize = 100;

/// Settings that have not been checked yet, or that were in use earlier.
#[derive(Clone, PartialEq)]
struct Draft {
    settings: Settings,
    taught: TaughtLists,
}

impl Draft {
    /// Each class gets settings of its own, so that a change to one leaves the others alone.
    fn of(compiled: &CompiledSettings) -> Self {
        let mut settings = compiled.settings.clone();
        if !settings.classes.is_empty() {
            (settings.classes, settings.counting) = (settings.each_class(), Default::default());
        }
        Self { settings, taught: compiled.taught.clone() }
    }

    fn class(&mut self, index: usize) -> Result<&mut CountingSettings> {
        let Settings { counting, classes, .. } = &mut self.settings;
        let is_unnamed = classes.is_empty() && index == 0;
        match classes.get_mut(index) {
            Some((name, class)) if class.is_subset() => Err(Error::settings(format!(
                "{name} is a part of another class, so that is the one to change"
            ))),
            Some((_, class)) => Ok(&mut class.counting),
            None if is_unnamed => Ok(counting),
            None => Err(Error::settings(format!("there is no class {index}"))),
        }
    }
}

/// The settings before each change, the latest last.
#[derive(Default)]
pub(super) struct Undo {
    drafts: VecDeque<Draft>,
    /// Whether the latest is that of the drag that is under way. Its start may have changed nothing.
    is_of_this_drag: bool,
}

impl Undo {
    pub fn is_empty(&self) -> bool {
        self.drafts.is_empty()
    }
}

/// Makes one change. Changes must take turns.
pub(super) struct Editor<'a> {
    viewport: &'a Viewport,
    undo: &'a Mutex<Undo>,
    compiled: Arc<CompiledSettings>,
    draft: Draft,
}

impl<'a> Editor<'a> {
    pub fn new(viewport: &'a Viewport, undo: &'a Mutex<Undo>) -> Self {
        let compiled = viewport.compiler.latest();
        Self { viewport, undo, draft: Draft::of(&compiled), compiled }
    }

    /// Only the options that name no file can be set.
    pub fn set(mut self, class: usize, key: &str, text: Option<String>, amend: bool) -> Result<()> {
        let text = text.as_deref();
        self.undo.lock().is_of_this_drag &= amend;
        if key == "roi" {
            self.draft.settings.scene.roi = parse(key, text)?;
            return self.commit(amend);
        }
        let own = self.draft.class(class)?;
        match key {
            "threshold" => {
                let threshold = parse(key, text.or(Some("auto")))?;
                own.fill_in_for(CountingSettings { threshold, ..Default::default() });
            }
            "model" if text == Some("nuclei") => {
                own.fill_in_for(CountingSettings {
                    model: Some(ModelChoice::Nuclei),
                    ..Default::default()
                });
            }
            "diameter" => own.diameter = parse(key, text)?,
            "open" => (own.open, own.morph) = (parse_opening(text)?, None),
            "channel" => own.channel = parse(key, text)?,
            "invert" => own.invert = parse(key, text)?,
            "tolerance" => own.tolerance = parse(key, text)?,
            "min-size" => own.min_size = parse(key, text)?,
            "max-size" => own.max_size = parse(key, text)?,
            "split" => own.split = parse(key, text)?,
            _ => return Err(Error::settings(format!("`{key}` cannot be changed from the page"))),
        }
        self.commit(amend)
    }

    /// Adds to the class's list, or makes a list its rule.
    pub fn teach(mut self, class: usize, mut colors: Vec<[u8; 3]>, tolerance: u8) -> Result<()> {
        colors.extend(self.list_of(class)?.iter().flat_map(|listed| listed.iter()));
        self.replace_list(class, colors, tolerance)
    }

    /// Takes out each listed colour that sets one of `colors`.
    pub fn erase(mut self, class: usize, colors: &[[u8; 3]], tolerance: u8) -> Result<()> {
        let listed = self.list_of(class)?.ok_or_else(|| {
            Error::settings("there is no colour list to erase from: teach some cells first")
        })?;
        let near = ColorTable::from_list(colors, tolerance);
        let is_kept = |color: &[u8; 3]| near.bit(ColorTable::index(*color)) == 0;
        let kept = Vec::from_iter(listed.iter().copied().filter(is_kept));
        if kept.len() == listed.len() {
            return Err(Error::settings("nothing under the brush is in the colour list"));
        }
        self.replace_list(class, kept, tolerance)
    }

    /// The camera's controls stay as they are.
    pub fn undo(mut self) -> Result<()> {
        let earlier = self.undo.lock().drafts.back().cloned();
        self.draft = earlier.ok_or_else(|| Error::settings("there is nothing to undo"))?;
        self.draft.settings.live.controls.clone_from(&self.compiled.settings.live.controls);
        self.propose()?;
        let mut undo = self.undo.lock();
        undo.drafts.pop_back();
        undo.is_of_this_drag = false;
        Ok(())
    }

    /// Makes a revision of what the camera has been set to.
    pub fn note_controls(mut self, controls: ControlValues) -> Result<()> {
        self.draft.settings.live.controls = Some(controls);
        self.propose()
    }

    fn list_of(&mut self, class: usize) -> Result<Option<Colors>> {
        let path = self.draft.class(class)?.colors.as_deref();
        path.map(|path| self.viewport.compiler.colors(&self.compiled, path)).transpose()
    }

    fn replace_list(mut self, class: usize, mut colors: Vec<[u8; 3]>, tolerance: u8) -> Result<()> {
        if colors.is_empty() {
            return Err(Error::settings("that would leave the colour list empty"));
        }
        // This sort is fast on a long list that is in order already.
        colors.sort();
        colors.dedup();
        let path = self.viewport.compiler.new_list_path();
        self.draft.taught.insert(path.clone(), colors.into());
        self.draft.class(class)?.fill_in_for(CountingSettings {
            colors: Some(path),
            tolerance: Some(Whole(tolerance.into())),
            ..Default::default()
        });
        self.commit(false)
    }

    fn commit(self, amend: bool) -> Result<()> {
        let before = Draft::of(&self.compiled);
        if before.settings == self.draft.settings {
            return Ok(());
        }
        self.propose()?;
        let mut undo = self.undo.lock();
        if !(amend && undo.is_of_this_drag) {
            undo.drafts.push_back(before);
        }
        undo.is_of_this_drag = true;
        if undo.drafts.len() > MOST_UNDONE {
            undo.drafts.pop_front();
        }
        Ok(())
    }

    /// Settings that do not suit the frames are refused here, and never reach the run.
    fn propose(&self) -> Result<()> {
        let Draft { settings, taught } = self.draft.clone();
        let compiled = self.viewport.compiler.compile(settings, taught)?;
        let layout = self.viewport.layout();
        let layout = layout.ok_or_else(|| Error::settings("wait for the first frame"))?;
        self.viewport.counter.with_plan(&compiled.plan).program_for(&layout)?;
        self.viewport.compiler.propose(compiled)
    }
}

fn parse<T: Value>(key: &str, text: Option<&str>) -> Result<Option<T>> {
    let parse = |text| {
        T::parse(text, Path::new(""))
            .map_err(|why| Error::settings(format!("bad value `{text}` for {key}: {why}")))
    };
    text.map(parse).transpose()
}

/// The answer is the same whether a file of that name exists or not.
fn parse_opening(text: Option<&str>) -> Result<Option<Opening>> {
    match parse("open", text) {
        Ok(Some(Opening(Some(Shape::File(_))))) | Err(_) => Err(Error::settings(
            "the page can open with WxH, diskR, crossR, WxHxD or ballR, up to 63 a side, or none",
        )),
        named => named,
    }
}
