//! Changes the settings as the page asks, and takes changes back.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use parking_lot::Mutex;

use super::draw::program_for;
use super::set_aside::SetAside;
use super::values::{self, parse};
use crate::capture::Feed;
use crate::count::plan::{ColorTable, Colors};
use crate::error::{Error, Result};
use crate::frame::Layout;
use crate::notice::Notices;
use crate::pipeline::defaults::are_fixed_files;
use crate::pipeline::{CompiledSettings, TaughtLists, Viewport, reopen};
use crate::settings::{
    Channel, ColorList, ControlValues, CountingSettings, Method, Settings, Threshold, Whole,
};
use crate::teach::model::TaughtModel;

const MOST_UNDONE: usize = 100;

/// Settings that have not been checked yet, or that were in use earlier.
#[derive(Clone)]
struct Draft {
    settings: Settings,
    taught: TaughtLists,
    /// By class.
    set_aside: BTreeMap<usize, SetAside>,
}

impl Draft {
    /// Each class gets settings of its own, so that a change to one leaves the others alone.
    fn of(compiled: &CompiledSettings, edits: &Edits) -> Self {
        let mut settings = compiled.settings.clone();
        if !settings.classes.is_empty() {
            (settings.classes, settings.counting) = (settings.each_class(), Default::default());
        }
        Self { settings, taught: compiled.taught.clone(), set_aside: edits.set_aside.clone() }
    }

    fn change_rule(&mut self, class: usize, rule: CountingSettings) -> Result<()> {
        let mut own = self.class(class)?.clone();
        self.set_aside.entry(class).or_default().change_rule(&mut own, rule, &mut self.taught);
        *self.class(class)? = own;
        Ok(())
    }

    /// Whether the two differ only in what `undo` leaves alone.
    fn counts_as(&self, other: &Self) -> bool {
        let [own, other] = [self, other]
            .map(|it| (&it.settings.counting, &it.settings.classes, it.settings.scene.roi));
        own == other
    }

    fn class(&mut self, index: usize) -> Result<&mut CountingSettings> {
        let Settings { counting, classes, .. } = &mut self.settings;
        let is_unnamed = classes.is_empty() && index == 0;
        match classes.get_mut(index) {
            Some((name, class)) if !class.has_a_rule_of_its_own() => Err(Error::settings(format!(
                "{name} is a part of another class, or grows from it, so that is the one to change"
            ))),
            Some((_, class)) => Ok(&mut class.counting),
            None if is_unnamed => Ok(counting),
            None => Err(Error::settings(format!("there is no class {index}"))),
        }
    }
}

/// What is kept from one change to the next.
#[derive(Default)]
pub(super) struct Edits {
    /// The settings before each change, the latest last.
    drafts: VecDeque<Draft>,
    /// Whether the latest is that of the drag that is under way. Its start may have changed nothing.
    is_of_this_drag: bool,
    pub set_aside: BTreeMap<usize, SetAside>,
}

impl Edits {
    pub fn can_undo(&self) -> bool {
        !self.drafts.is_empty()
    }
}

/// Makes one change. Changes must take turns.
pub(super) struct Editor<'a> {
    viewport: &'a Viewport,
    edits: &'a Mutex<Edits>,
    compiled: Arc<CompiledSettings>,
    draft: Draft,
}

impl<'a> Editor<'a> {
    pub fn new(viewport: &'a Viewport, edits: &'a Mutex<Edits>) -> Self {
        let compiled = viewport.compiler.latest();
        let draft = Draft::of(&compiled, &edits.lock());
        Self { viewport, edits, draft, compiled }
    }

    /// Only the options that name no file can be set. `earlier-rule` brings one back, by its key.
    pub fn set(mut self, class: usize, key: &str, text: Option<String>, amend: bool) -> Result<()> {
        let (text, layout) = (text.as_deref(), self.layout()?);
        self.edits.lock().is_of_this_drag &= amend;
        if key == "roi" {
            self.draft.settings.scene.roi = parse(key, text)?;
            return self.commit(amend);
        }
        let words: &[_] = if self.can_read_again() { &["auto", "first"] } else { &["auto"] };
        let own = self.draft.class(class)?;
        match key {
            "threshold" if text == Some("fixed") => {
                let threshold = Some(Threshold::Fixed(self.automatic_threshold(class)?));
                self.draft
                    .change_rule(class, CountingSettings { threshold, ..Default::default() })?;
            }
            "threshold" => {
                // A correction may widen the values.
                let program = self.compiled.plan.program(&layout);
                let chain = self.compiled.plan.catalog().chain_of(class);
                let sample = match own.has_own_objects() {
                    true => layout.sample,
                    false => program.map_or(layout.sample, |it| it.chains[chain].sample),
                };
                let threshold = Some(values::threshold(text.unwrap_or("auto"), sample)?);
                self.draft
                    .change_rule(class, CountingSettings { threshold, ..Default::default() })?;
            }
            "model" if matches!(text, Some("nuclei" | "spots")) => {
                let model = parse(key, text)?;
                self.draft.change_rule(class, CountingSettings { model, ..Default::default() })?;
            }
            "earlier-rule" => {
                let rule = self.draft.set_aside.get(&class).and_then(|it| it.rule(text?));
                let rule = rule.ok_or_else(|| Error::settings("no such rule was set aside"))?;
                self.draft.change_rule(class, rule)?;
            }
            "threshold-scale" => own.threshold_scale = parse(key, text)?,
            "diameter" => own.diameter = values::diameter(text, words)?,
            "min-confidence" => own.min_confidence = parse(key, text)?,
            "smooth" => own.smooth = parse(key, text)?,
            "top-hat" => own.top_hat = parse(key, text)?,
            "open" => (own.open, own.morph) = (values::opening(text)?, None),
            "channel" => own.channel = parse(key, text)?,
            "invert" => own.invert = parse(key, text)?,
            "tolerance" => own.tolerance = parse(key, text)?,
            "min-size" => own.min_size = values::size(key, text, &layout)?,
            "max-size" => own.max_size = values::size(key, text, &layout)?,
            "fill-holes" => own.fill_holes = parse(key, text)?,
            "split" => own.split = parse(key, text)?,
            _ => return Err(Error::settings(format!("`{key}` cannot be changed from the page"))),
        }
        self.commit(amend)
    }

    /// The level that the class's method finds in the shown frame, or else that which `auto` finds.
    fn automatic_threshold(&self, class: usize) -> Result<f64> {
        let mut trial = self.draft.clone();
        if trial.class(class)?.threshold.is_none() {
            let threshold = Some(Threshold::Found(Method::Auto));
            trial.change_rule(class, CountingSettings { threshold, ..Default::default() })?;
        }
        let shown = self.viewport.latest().ok_or_else(no_frame_yet)?;
        let counter = self.viewport.counter.for_showing(&self.compile(&trial)?.plan);
        let counted = counter.run(&shown.frame, program_for(&counter, &shown)?)?;
        let level = counted.classes[class].threshold;
        level.ok_or_else(|| Error::settings("this frame has no threshold to start from"))
    }

    /// Adds to the class's list, or makes a list its rule.
    pub fn teach(mut self, class: usize, mut colors: Vec<[u8; 3]>, tolerance: u8) -> Result<()> {
        let shift = values::teaching_shift(&self.layout()?, self.draft.class(class)?)?;
        if shift > 0 && colors.as_flattened().iter().all(|&level| level <= tolerance) {
            return Err(Error::settings(format!(
                "all under the brush is as good as black, once {} bits are brought down to 8. If \
                 the camera uses fewer, start again with --bits",
                shift + 8
            )));
        }
        colors.extend(self.list_of(class)?.iter().flat_map(|listed| listed.iter()));
        self.replace_list(class, colors, tolerance)
    }

    /// The model has learnt from frames that were not smoothed, and knows its diameter, its least
    /// confidence and whether objects are dark.
    pub fn use_model(mut self, class: usize, taught: TaughtModel) -> Result<()> {
        let channel = taught.file.channel.clone().filter(|it| *it != Channel::Max);
        let model = Some(self.viewport.compiler.add_model(taught.file, taught.bytes)?);
        self.draft.change_rule(class, CountingSettings { model, ..Default::default() })?;
        let own = self.draft.class(class)?;
        (own.diameter, own.min_confidence, own.invert) = Default::default();
        (own.smooth, own.top_hat, own.reference, own.channel) = (None, None, None, channel);
        self.commit(false)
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

    /// The camera's controls stay as they are. Settings that were in use are taken back even if they
    /// do not suit the present frame, or no earlier change could be undone.
    pub fn undo(mut self) -> Result<()> {
        let mut edits = self.edits.lock();
        edits.is_of_this_drag = false;
        self.draft =
            edits.drafts.pop_back().ok_or_else(|| Error::settings("there is nothing to undo"))?;
        drop(edits);
        self.draft.settings.live.controls.clone_from(&self.compiled.settings.live.controls);
        self.propose(self.compile(&self.draft)?)
    }

    /// Makes a revision of what the camera has been set to, unless that is as before.
    pub fn note_controls(mut self, controls: ControlValues) -> Result<()> {
        if self.draft.settings.live.controls.replace(controls.clone()) == Some(controls) {
            return Ok(());
        }
        self.propose(self.compile(&self.draft)?)
    }

    /// The list in use, or else the one that was set aside.
    fn list_of(&mut self, class: usize) -> Result<Option<Colors>> {
        let own = self.draft.class(class)?.colors.clone().map(|list| (list, &self.draft.taught));
        let aside = self.draft.set_aside.get(&class);
        let list = own.or_else(|| Some((aside?.options.colors.clone()?, &aside?.taught)));
        list.map(|(list, taught)| self.viewport.compiler.colors(&list, taught)).transpose()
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
        let (colors, tolerance) = (Some(ColorList::File(path)), Some(Whole(tolerance.into())));
        self.draft
            .change_rule(class, CountingSettings { colors, tolerance, ..Default::default() })?;
        self.commit(false)
    }

    /// Settings that do not suit the frame are refused here, and never reach the run.
    fn commit(self, amend: bool) -> Result<()> {
        let before = Draft::of(&self.compiled, &self.edits.lock());
        if before.counts_as(&self.draft) {
            return Ok(());
        }
        let compiled = self.compile(&self.draft)?;
        self.viewport.counter.with_plan(&compiled.plan).program_for(&self.layout()?, None)?;
        self.propose(compiled)?;
        let mut edits = self.edits.lock();
        if !(amend && edits.is_of_this_drag) {
            edits.drafts.push_back(before);
        }
        // A drag that is back where it began leaves nothing to undo.
        let is_back = edits.drafts.back().is_some_and(|start| start.counts_as(&self.draft));
        edits.is_of_this_drag = !is_back;
        if is_back {
            edits.drafts.pop_back();
        }
        if edits.drafts.len() > MOST_UNDONE {
            edits.drafts.pop_front();
        }
        Ok(())
    }

    fn layout(&self) -> Result<Layout> {
        self.viewport.layout().ok_or_else(no_frame_yet)
    }

    /// Whether the source can be opened again, to get its first frame.
    fn can_read_again(&self) -> bool {
        are_fixed_files(&self.draft.settings) || self.draft.settings.source.is_demo()
    }

    fn compile(&self, Draft { settings, taught, .. }: &Draft) -> Result<CompiledSettings> {
        let (compiler, own) = (&self.viewport.compiler, settings.clone());
        let first_frame = || reopen(settings)?.peek(&Feed::detached(Notices::default()));
        match self.can_read_again() {
            true => compiler.compile_with(own, taught.clone(), &first_frame),
            false => compiler.compile(own, taught.clone()),
        }
    }

    fn propose(&self, compiled: CompiledSettings) -> Result<()> {
        self.viewport.compiler.propose(compiled)?;
        self.edits.lock().set_aside.clone_from(&self.draft.set_aside);
        Ok(())
    }
}

fn no_frame_yet() -> Error {
    Error::settings("wait for the first frame")
}
