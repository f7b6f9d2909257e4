//! `--save`: each frame's steps as image files, in the whole frame's coordinates.

mod geojson;
mod picture;
mod rois;
mod tails;

use std::io::Cursor;
use std::iter::repeat;
use std::path::PathBuf;
use std::slice::from_ref;

use self::picture::Picture;
use crate::count::Counted;
use crate::count::backend::{ChainOutput, Snapshot};
use crate::count::plan::{Chain, Program, Purpose};
use crate::error::{Error, Result};
use crate::frame::{Frame, Objects, Window, reserve};
use crate::location::Axes;
use crate::result::Tail;
use crate::settings::{MOST_CLASSES, OutputSettings, Replaceable, SaveStep};

/// The outline in the overlay of one class. It stands out on green and on grey, for colour-blind eyes too.
const OUTLINE: [u8; 3] = [255, 0, 255];

/// After Okabe and Ito's, which stay apart for colour-blind eyes. Their purple is made brighter and
/// put first, to stand out on green and on grey.
const CLASS_COLORS: [[u8; 3]; MOST_CLASSES] = [
    [255, 110, 230],
    [230, 159, 0],
    [86, 180, 233],
    [240, 228, 66],
    [0, 178, 130],
    [235, 104, 0],
    [60, 130, 220],
    [235, 235, 235],
];

pub(crate) fn class_color(index: usize) -> [u8; 3] {
    CLASS_COLORS[index % MOST_CLASSES]
}

/// What a frame's files are named after.
#[derive(Clone, Copy)]
pub(crate) struct FrameName<'a> {
    pub number: u64,
    pub stem: Option<&'a str>,
    pub axes: Option<Axes>,
}

/// What `--track` has made of a frame.
#[derive(Default)]
pub(crate) struct Tracked {
    /// The track of each object of the class that is followed.
    pub tracks: Vec<u64>,
    pub tails: Vec<Tail>,
}

/// A file's extension and its bytes.
type Encoded = (&'static str, Result<Vec<u8>>);

/// What one class has found in a frame.
struct SavedClass<'a> {
    pub name: &'a str,
    pub chain: &'a Chain,
    pub output: &'a ChainOutput,
    /// For a class that is a part of another, its own among the output's objects.
    pub part: Option<Objects>,
    pub tracked: Option<&'a Tracked>,
}

impl SavedClass<'_> {
    fn objects(&self) -> &Objects {
        self.part.as_ref().unwrap_or(&self.output.objects)
    }

    /// Draws the outlines of its objects, or of its mask if it counts only pixels.
    fn outline(&self, picture: &mut Picture, program: &Program, color: [u8; 3]) -> Result<()> {
        if let Some(Snapshot::Mask(mask)) = self.output.tapped(Purpose::Save(SaveStep::Overlay)) {
            picture.outline(program, color, |at| mask.get(at).into());
        } else {
            let labels = self.objects().labels(program.extent())?;
            picture.outline(program, color, |at| labels[program.extent().index(at)]);
        }
        Ok(())
    }
}

/// Leaves room for the rest of a name within the 255 bytes that file systems allow.
const LONGEST_STEM: usize = 200;

pub(crate) struct Saver {
    folder: PathBuf,
    steps: Vec<SaveStep>,
    is_volume: bool,
}

impl Saver {
    /// It writes nothing yet.
    pub fn new(
        output: &OutputSettings,
        replaceable: &Replaceable,
        is_volume: bool,
    ) -> Result<Option<Self>> {
        let Some(folder) = output.save.clone() else { return Ok(None) };
        let saver = Self { folder, steps: output.saved_steps(), is_volume };
        if let Some(objection) = replaceable.objection(&saver.folder)
            && let Some(name) = saver.earlier_image()
        {
            return Err(Error::settings(format!(
                "{} already holds saved images such as {name}: choose another folder{objection}",
                saver.folder.display()
            )));
        }
        Ok(Some(saver))
    }

    fn earlier_image(&self) -> Option<String> {
        let is_of = |name: &str, step: &SaveStep| {
            let rest = name.strip_prefix(&format!("{step}_"));
            let is_number = |part: &str| part.bytes().take_while(u8::is_ascii_digit).count() >= 6;
            rest.is_some_and(|rest| rest.split('_').take(2).any(is_number))
        };
        (std::fs::read_dir(&self.folder).ok()?.flatten())
            .map(|entry| entry.file_name().to_string_lossy().into_owned())
            .find(|name| self.steps.iter().any(|step| is_of(name, step)))
    }

    /// Writes the images of a frame that is finished. `members` has, for each class that is a part of
    /// another, whether each object of its chain is in it.
    pub fn save(
        &self,
        frame: &Frame,
        Counted { catalog, program, outputs, .. }: &Counted,
        members: &[Option<Vec<bool>>],
        tracked: &Tracked,
        name: FrameName<'_>,
    ) -> Result<()> {
        let shows_all = self.steps.contains(&SaveStep::Overlay) && catalog.classes.len() > 1;
        let mut of_all =
            shows_all.then(|| Picture::stretched(frame, program, &program.chains)).transpose()?;
        for (index, (info, members)) in catalog.classes.iter().zip(members).enumerate() {
            let chain = catalog.chain_of(index);
            let (chain, output) = (&program.chains[chain], &outputs[chain]);
            // A part keeps the numbers that its objects have in the whole.
            let part = members.as_ref().map(|members| {
                let mut part = output.objects.clone();
                part.numbers = (0..members.len() as u32).map(|at| part.number(at)).collect();
                part.retain(|at, _| members[at]);
                part
            });
            let tracked = Some(tracked).filter(|_| catalog.tracked == Some(index));
            let class = SavedClass { name: &info.name, chain, output, part, tracked };
            // The steps before the mask are those of the class that it is a part of.
            let is_own = |step: &&SaveStep| match step {
                SaveStep::Tracks => tracked.is_some(),
                _ => members.is_none() || **step >= SaveStep::Mask,
            };
            for &step in self.steps.iter().filter(is_own) {
                self.write(
                    step,
                    class.name,
                    name,
                    self.encode(step, frame, program, &class, name)?,
                )?;
            }
            if let Some(picture) = &mut of_all {
                class.outline(picture, program, class_color(index))?;
            }
        }
        let Some(mut picture) = of_all else { return Ok(()) };
        picture.draw_tails(&tracked.tails);
        self.write(SaveStep::Overlay, "", name, self.file_of(&picture, program)?)
    }

    fn write(
        &self,
        step: SaveStep,
        class: &str,
        FrameName { number, stem, .. }: FrameName<'_>,
        (extension, bytes): Encoded,
    ) -> Result<()> {
        let stem = stem.map(|stem| format!("_{}", &stem[..stem.floor_char_boundary(LONGEST_STEM)]));
        let (stem, joint) = (stem.unwrap_or_default(), if class.is_empty() { "" } else { "_" });
        let path = self.folder.join(format!("{step}{joint}{class}_{number:06}{stem}.{extension}"));
        let failed = |why| Error::output(format!("cannot write {}: {why}", path.display()));
        std::fs::write(&path, bytes.map_err(failed)?)
            .inspect_err(|_| drop(std::fs::remove_file(&path)))
            .map_err(|why| failed(Error::output(&why)).caused_by(why))
    }

    fn encode(
        &self,
        step: SaveStep,
        frame: &Frame,
        program: &Program,
        class: &SavedClass<'_>,
        name: FrameName<'_>,
    ) -> Result<Encoded> {
        let (chain, objects) = (class.chain, class.objects());
        let picture = match (step, class.output.tapped(Purpose::Save(step))) {
            (SaveStep::Rois, _) => {
                let rank = chain.objects.as_ref().map_or(2, |rules| rules.rank);
                return Ok(("zip", rois::encode(objects, program, rank, self.is_volume)));
            }
            (SaveStep::GeoJson, _) => {
                return Ok((
                    "geojson",
                    Ok(geojson::encode(objects, program, class.name, name.axes)),
                ));
            }
            (SaveStep::Labels, _) => Picture::of_labels(program, objects),
            (SaveStep::Tracks, _) => {
                let tracks = class.tracked.iter().flat_map(|it| &it.tracks).map(|it| *it as u32);
                // A file that is counted again has no tracks.
                let numbers = tracks.chain(repeat(0)).take(objects.sums.len()).collect();
                Picture::of_labels(program, &Objects { numbers, ..objects.clone() })
            }
            (SaveStep::Mask, _) if class.part.is_some() => {
                Picture::of_mask(program, &objects.mask(program.extent()))
            }
            (SaveStep::Overlay, _) => {
                let mut picture = Picture::stretched(frame, program, from_ref(chain))?;
                class.outline(&mut picture, program, OUTLINE)?;
                class.tracked.inspect(|it| picture.draw_tails(&it.tails));
                Ok(picture)
            }
            (_, Some(Snapshot::Mask(mask))) => Picture::of_mask(program, mask),
            (_, Some(Snapshot::Plane(plane))) => Picture::of_plane(program, plane, chain.sample),
            (_, None) => Picture::of_frame(frame, program, chain),
        }?;
        self.file_of(&picture, program)
    }

    fn file_of(&self, picture: &Picture, program: &Program) -> Result<Encoded> {
        let mut file = Cursor::new(Vec::new());
        reserve(file.get_mut(), picture.most_file_bytes())?;
        let encoded = picture.encode(&mut file, self.is_volume, program.scale);
        Ok((picture.extension(self.is_volume), encoded.map(|()| file.into_inner())))
    }
}

/// A frame with the outlines of one class, as a PNG file. A stack shows its middle plane.
pub(crate) fn overlay_png(frame: &Frame, counted: &Counted, class: usize) -> Result<Vec<u8>> {
    let mut file = Cursor::new(Vec::new());
    overlay(frame, counted, class)?.encode(&mut file, false, counted.program.scale)?;
    Ok(file.into_inner())
}

/// The same, made small enough that neither of its sides is longer than `side`.
pub(crate) fn thumbnail_png(
    frame: &Frame,
    counted: &Counted,
    class: usize,
    side: usize,
) -> Result<Vec<u8>> {
    overlay(frame, counted, class)?.thumbnail(side, OUTLINE)
}

fn overlay(frame: &Frame, counted: &Counted, class: usize) -> Result<Picture> {
    let (program, extent) = (&counted.program, counted.program.layout.extent());
    let of_mask = || Some(counted.mask(class)?.into_iter().map(u32::from).collect());
    let labels: Vec<u32> =
        counted.labels(class).or_else(of_mask).ok_or_else(|| Error::internal("no mask"))?;
    let Window { left, top, .. } = program.window;
    let chain = &program.chains[counted.catalog.chain_of(class)];
    let mut picture = Picture::stretched(frame, program, from_ref(chain))?;
    picture.outline(program, OUTLINE, |(x, y, z)| labels[extent.index((left + x, top + y, z))]);
    Ok(picture.middle_plane())
}
