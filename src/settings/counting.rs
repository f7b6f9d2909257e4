//! The options that say what is counted in a frame.

use std::ffi::OsStr;
use std::fmt;
use std::path::{Path, PathBuf};

use super::model::{Diameter, ModelChoice};
use super::shape::{MorphList, Opening, Shape};
use super::values::{Decimal, NO_LIMIT, Whole};
use super::{Arity, ColorList, Value, ValueSlot, is_on, option_group, word_value};

option_group! {
    /// The pixel rule and what is done to its mask.
    struct CountingSettings [ForOneImage] {
        "Model" {
            /// Find objects with a trained network, in place of a pixel rule, the mask's steps and
            /// --split: the built-in nuclei or spots, or a file [default: nuclei]
            "model" "nuclei|spots|FILE" => model: ModelChoice [Control("Nuclei model")],
            /// How wide the nuclei are, from 4 to 200; or found in each frame, or in the first
            /// [default: auto]
            "diameter" "PIXELS|auto|first" => diameter: Diameter [Control("Diameter"), Common("How wide the nuclei are")],
            /// Count only the nuclei that the model is this sure of, from 0 to 1. Less takes in
            /// fainter ones [default: the model's own]
            "min-confidence" "SHARE" => min_confidence: Decimal<1> [Control("Least confidence"), Common("0 to 1; less takes in fainter nuclei")],
            /// Take the objects from label images, as Cellpose or StarDist save them, in place of a
            /// pixel rule or a model. Each goes with the image whose name is in its own
            "labels" "FILE|FOLDER" => labels: PathBuf,
        }
        "Correction" {
            /// Subtract this image, taken with the shutter closed
            "dark-frame" "FILE" => dark_frame: PathBuf,
            /// Even out the illumination with this image of a uniform field
            "flat-field" "FILE" => flat_field: PathBuf,
            /// Count what differs from this image, or from the first frame, darker or brighter
            "reference" "FILE|first" => reference: ImageChoice,
            /// Blur with a Gaussian of this many pixels
            "smooth" "SIGMA" => smooth: Decimal<50> [Control("Smoothing")],
            /// Remove background that is wider than this; make it more than a cell's radius
            "top-hat" "RADIUS" => top_hat: Whole<0, 32_767> [Control("Top-hat")],
        }
        "Pixel rule" {
            /// Set the pixels whose colour is in this list of red,green,blue rows, or among colours
            /// such as '#20c040 #22c848'
            "colors" "FILE" => colors: ColorList [Control("Teach")],
            /// Also set colours within N of a listed one, on each channel [default: 0]
            "tolerance" "N" => tolerance: Whole<0, 255> [Control("Tolerance")],
            /// Set the pixels above N, or above a level found in each frame: auto, otsu or
            /// triangle [default: auto, if an option such as --split or --smooth needs a threshold]
            "threshold" "N" => threshold: Threshold [Control("Threshold"), Common("Count what is brighter than N, or `auto`")],
            /// Multiply an automatic threshold's height above the background; below 1 it takes
            /// in dimmer cells [default: 1]
            "threshold-scale" "FACTOR" => threshold_scale: Decimal<16> [Control("Scale")],
            /// Find the threshold once, in this image or the first frame, and hold it
            "threshold-from" "FILE|first" => threshold_from: ImageChoice,
            /// Set the pixels for which this holds, such as 'g > 70 && g > 1.3*r'
            "rule" "EXPR" => rule: String,
            /// What is counted: r, g, b, max, luma, or a channel's number or name
            /// [default: the one that shows nuclei; with a threshold, max for colour, else the first]
            "channel" "C" => channel: Channel [Control("Channel"), Common("The channel to count, by name or number")],
            /// Count dark objects on a light ground: by a threshold, unless --model is given
            "invert" => invert: bool [Control("Dark objects")],
            /// How many bits the camera uses, for bringing deep colour down to a list's 8
            /// [default: as the file says]
            "bits" "N" => bits: Whole<8, 16>,
        }
        "Mask" {
            /// Remove specks by an opening: WxH, N, diskR, crossR, WxHxD, ballR, an image file,
            /// or none [default: 2x2]
            "open" "SHAPE" => open: Opening [Control("Opening")],
            /// Steps in place of --open, such as open:2x2,close:disk3,erode:3,dilate:FILE
            "morph" "STEPS" => morph: MorphList,
            /// Whose borders and anchors to match: scipy, opencv or forward [default: scipy]
            "morph-convention" "NAME" => convention: Convention,
            /// Set the background that is enclosed by the mask
            "fill-holes" => fill_holes: bool [Control("Fill holes")],
        }
        "Objects" {
            /// Count pixels only
            "no-objects" => no_objects: bool,
            /// 8 joins pixels that touch at a corner, and 4 does not; 6, 18 or 26 in stacks
            /// [default: 8, or 26]
            "connectivity" "N" => connectivity: Connectivity,
            /// Leave out smaller objects
            "min-size" "PIXELS" => min_size: Whole<0, NO_LIMIT> [Control("Least size"), Common("Leave out smaller objects")],
            /// Leave out larger objects
            "max-size" "PIXELS" => max_size: Whole<1, NO_LIMIT> [Control("Greatest size")],
            /// Leave out objects that touch an edge
            "exclude-edges" => exclude_edges: bool,
            /// Separate touching cells at their necks
            "split" => split: bool [Control("Split")],
            /// Also measure each object's mean, maximum, sum and median in these channels, such as
            /// r,g or 2
            "measure" "CHANNELS" => measure: Channels [Common("Also measure objects in these channels")],
            /// Also measure their means in a ring of this many pixels around each object
            "ring" "PIXELS" => ring: Whole<1, 100>,
        }
    }
}

impl CountingSettings {
    pub fn has_rule(&self) -> bool {
        self.colors.is_some() || self.threshold.is_some() || self.rule.is_some()
    }

    /// Whether a model or label images give the objects.
    pub fn has_own_objects(&self) -> bool {
        self.model.is_some() || self.labels.is_some()
    }

    /// Whether they name no rule, and no option that is meant for a threshold.
    pub fn leave_it_to_the_model(&self) -> bool {
        let is_corrected =
            self.smooth.is_some() || self.top_hat.is_some() || self.reference.is_some();
        !(self.has_own_objects() || is_corrected || is_on(self.invert) || is_on(self.no_objects))
            && self.replaced_by_model().is_empty()
    }

    /// Those that a class with `around` shares with all others. The rest are meant for its nuclei.
    pub fn for_cells(&self) -> Self {
        let Self { measure, dark_frame, flat_field, .. } = self.clone();
        Self { measure, dark_frame, flat_field, ..Self::default() }
    }

    pub fn finds_spots(&self) -> bool {
        self.model == Some(ModelChoice::Spots)
    }

    /// Whether the built-in model is left to find the channel that shows nuclei.
    pub fn finds_channel(&self) -> bool {
        self.model == Some(ModelChoice::Nuclei) && self.channel.is_none()
    }

    /// The options that are given and that a model, or label images, take the place of.
    pub fn replaced_by_model(&self) -> Vec<String> {
        let (mut given, mut kept) = (self.clone(), self.clone());
        kept.give_way_to_model();
        let is_given = |slot: &dyn ValueSlot| slot.stored().is_some_and(|it| it != false.into());
        let pairs = given.options().into_iter().zip(kept.options());
        let replaced = pairs.filter(|((_, given), (_, kept))| is_given(*given) && !is_given(*kept));
        replaced.map(|((spec, _), _)| format!("--{}", spec.key)).collect()
    }

    fn give_way_to_model(&mut self) {
        (self.colors, self.tolerance, self.rule, self.bits) = Default::default();
        (self.threshold, self.threshold_scale, self.threshold_from) = Default::default();
        (self.open, self.morph, self.convention, self.fill_holes, self.split) = Default::default();
    }

    pub fn input_files(&self) -> Vec<PathBuf> {
        let opened = self.open.iter().flat_map(|opening| &opening.0);
        let morphed = self.morph.iter().flat_map(|list| &list.0).map(|(_, shape)| shape);
        let elements = opened.chain(morphed).filter_map(|shape| match shape {
            Shape::File(path) => Some(path),
            _ => None,
        });
        let controls = [&self.reference, &self.threshold_from]
            .into_iter()
            .flatten()
            .flat_map(|control| &control.0);
        let files = [&self.dark_frame, &self.flat_field, &self.labels].into_iter().flatten();
        (self.colors.iter().flat_map(ColorList::file))
            .chain(files)
            .chain(self.model.iter().flat_map(ModelChoice::file))
            .chain(controls)
            .chain(elements)
            .cloned()
            .collect()
    }

    /// Spells out what is otherwise implied, so that two ways to say one thing compare equal.
    pub fn fill_in_defaults(&mut self) {
        if self.model.is_some() {
            self.diameter.get_or_insert(Diameter::Auto);
        }
        if self.has_own_objects() {
            return;
        }
        if self.morph.is_none() {
            self.open.get_or_insert(Opening(Some(Shape::TWO_BY_TWO)));
        }
        self.convention.get_or_insert_default();
        if !self.has_rule() {
            self.threshold = Some(Threshold::Found(Method::Auto));
        }
        if self.colors.is_some() {
            self.tolerance.get_or_insert(Whole(0));
        }
    }

    /// Lets `top` win, as the command line does over a file: its rule replaces the whole rule.
    pub fn yield_to(&mut self, top: Self) {
        if top.has_rule() {
            (self.tolerance, self.threshold_scale, self.threshold_from) = (None, None, None);
            (self.channel, self.invert) = (None, None);
        }
        self.fill_in_for(top);
    }

    /// Becomes `own`, with these settings where it has none and they go with those that it has.
    pub fn fill_in_for(&mut self, own: Self) {
        if own.has_own_objects() {
            // `invert` was meant for a threshold, unless it stands beside a model.
            self.invert = self.invert.filter(|_| own.labels.is_none() && self.model.is_some());
            self.give_way_to_model();
        }
        // A diameter or a confidence that was meant for nuclei would spoil a count of spots.
        let turns_to_spots = own.finds_spots() && !self.finds_spots();
        if own.has_rule() || own.labels.is_some() || turns_to_spots {
            (self.model, self.diameter, self.min_confidence) = Default::default();
        }
        if own.has_rule() || own.model.is_some() {
            self.labels = None;
        }
        if own.has_rule() {
            (self.colors, self.threshold, self.rule) = (None, None, None);
            if own.colors.is_none() {
                self.tolerance = None;
            }
            if own.threshold.is_none() {
                self.invert = None;
            }
            if own.colors.is_some() {
                self.channel = None;
            }
            if !matches!(own.threshold, Some(Threshold::Found(_))) {
                (self.threshold_scale, self.threshold_from) = (None, None);
            }
        }
        if is_on(own.no_objects) {
            (self.connectivity, self.min_size, self.max_size, self.min_confidence) =
                Default::default();
            (self.exclude_edges, self.split, self.measure, self.ring) = Default::default();
        }
        if own.open.is_some() || own.morph.is_some() {
            (self.open, self.morph) = (None, None);
        }
        self.overlay(own);
    }
}

/// An image to compare with: a file, or if `None` the source's first frame.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct ImageChoice(pub Option<PathBuf>);

impl Value for ImageChoice {
    fn parse(text: &str, base: &Path) -> Result<Self, String> {
        Self::parse_os(text.as_ref(), base)
    }

    fn parse_os(text: &OsStr, base: &Path) -> Result<Self, String> {
        (text != "first").then(|| PathBuf::parse_os(text, base)).transpose().map(Self)
    }

    fn store(&self) -> toml::Value {
        self.0.as_ref().map_or("first".into(), Value::store)
    }
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Channels(pub Vec<Channel>);

impl Value for Channels {
    const ARITY: Arity = Arity::Many;

    fn parse(text: &str, base: &Path) -> Result<Self, String> {
        text.split(',')
            .map(|channel| Channel::parse(channel, base))
            .collect::<Result<_, _>>()
            .map(Self)
    }

    fn store(&self) -> toml::Value {
        self.0.iter().map(Value::store).collect::<Vec<_>>().into()
    }

    fn extend(&mut self, more: Self) {
        self.0.extend(more.0);
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Threshold {
    Fixed(f64),
    Found(Method),
}

/// A way to find a threshold in a frame's histogram.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Method {
    Auto,
    Otsu,
    Triangle,
}

word_value!(Method { "auto" => Auto, "otsu" => Otsu, "triangle" => Triangle });

impl Value for Threshold {
    fn parse(text: &str, base: &Path) -> Result<Self, String> {
        let number = text.trim().parse().ok().filter(|number: &f64| number.is_finite());
        let found =
            || Method::parse(text, base).map(Self::Found).map_err(|why| why + ", or a number");
        number.map_or_else(found, |number| Ok(Self::Fixed(number)))
    }

    fn store(&self) -> toml::Value {
        match *self {
            Self::Fixed(number) => number.into(),
            Self::Found(method) => method.store(),
        }
    }
}

/// The one value of each pixel that a threshold looks at.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Channel {
    Red,
    Green,
    Blue,
    Max,
    Luma,
    /// From 1.
    Number(usize),
    Name(String),
}

impl Value for Channel {
    fn parse(text: &str, _: &Path) -> Result<Self, String> {
        let text = text.trim();
        Ok(match (text, text.parse::<i64>()) {
            ("r", _) => Self::Red,
            ("g", _) => Self::Green,
            ("b", _) => Self::Blue,
            ("max", _) => Self::Max,
            ("luma", _) => Self::Luma,
            (_, Ok(number @ 1..)) => Self::Number(number as usize),
            ("", _) | (_, Ok(_)) => {
                return Err("expected r, g, b, max, luma, a number from 1, or a name".into());
            }
            _ => Self::Name(text.to_owned()),
        })
    }

    fn store(&self) -> toml::Value {
        self.to_string().into()
    }
}

impl fmt::Display for Channel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Red => "r",
            Self::Green => "g",
            Self::Blue => "b",
            Self::Max => "max",
            Self::Luma => "luma",
            Self::Number(number) => return number.fmt(f),
            Self::Name(name) => name,
        })
    }
}

/// Where a shape's centre is, and what lies outside the frame.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub(crate) enum Convention {
    #[default]
    Scipy,
    OpenCv,
    Forward,
}

word_value!(Convention { "scipy" => Scipy, "opencv" => OpenCv, "forward" => Forward });

/// How many neighbours a pixel has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Connectivity {
    Four,
    Eight,
    Six,
    Eighteen,
    TwentySix,
}

word_value!(Connectivity { "4" => Four, "8" => Eight, "6" => Six, "18" => Eighteen, "26" => TwentySix });

impl Connectivity {
    /// Along how many axes at once a neighbour may be offset.
    pub fn rank(self) -> u32 {
        match self {
            Self::Four | Self::Six => 1,
            Self::Eight | Self::Eighteen => 2,
            Self::TwentySix => 3,
        }
    }

    pub fn is_3d(self) -> bool {
        !matches!(self, Self::Four | Self::Eight)
    }
}
