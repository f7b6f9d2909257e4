//! `--save`: each frame's steps as image files, in the whole frame's coordinates.

mod picture;
mod rois;
mod tails;

use std::io::Cursor;
use std::path::PathBuf;

use self::picture::Picture;
use crate::count::Counted;
use crate::count::backend::{ChainOutput, Snapshot};
use crate::count::plan::{Chain, Program, Purpose};
use crate::error::{Error, Result};
use crate::frame::{Frame, Objects, Window, reserve};
use crate::result::Tail;
use crate::settings::{OutputSettings, Replaceable, SaveStep};

/// What a frame's files are named after.
#[derive(Clone, Copy)]
pub(crate) struct FrameName<'a> {
    pub number: u64,
    pub stem: Option<&'a str>,
}

/// What one class has found in a frame.
struct SavedClass<'a> {
    pub name: &'a str,
    pub chain: &'a Chain,
    pub output: &'a ChainOutput,
    /// For a class that is a part of another, which of the output's objects are its.
    pub members: Option<&'a [bool]>,
    pub tails: &'a [Tail],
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
        tails: &[Tail],
        name: FrameName<'_>,
    ) -> Result<()> {
        for (index, (info, members)) in catalog.classes.iter().zip(members).enumerate() {
            let (chain, members) = (catalog.chain_of(index), members.as_deref());
            let (chain, output) = (&program.chains[chain], &outputs[chain]);
            let tails = if catalog.tracked == Some(index) { tails } else { &[] };
            let class = SavedClass { name: &info.name, chain, output, members, tails };
            self.save_class(frame, program, &class, name)?;
        }
        Ok(())
    }

    fn save_class(
        &self,
        frame: &Frame,
        program: &Program,
        class: &SavedClass<'_>,
        name: FrameName<'_>,
    ) -> Result<()> {
        // A part keeps the numbers that its objects have in the whole.
        let all = &class.output.objects;
        let part = class.members.map(|members| {
            let runs = all.runs.iter().copied().filter(|run| members[run.object as usize]);
            Objects { sums: all.sums.clone(), runs: runs.collect(), ..Objects::default() }
        });
        // The steps before the mask are those of the class that it is a part of.
        for &step in self.steps.iter().filter(|&&step| part.is_none() || step >= SaveStep::Mask) {
            let (extension, bytes) = self.encode(step, frame, program, class, part.as_ref())?;
            let stem = name
                .stem
                .map(|stem| format!("_{}", &stem[..stem.floor_char_boundary(LONGEST_STEM)]));
            let class =
                if class.name.is_empty() { String::new() } else { format!("_{}", class.name) };
            let path = self.folder.join(format!(
                "{step}{class}_{:06}{}.{extension}",
                name.number,
                stem.unwrap_or_default()
            ));
            let failed = |why| Error::output(format!("cannot write {}: {why}", path.display()));
            std::fs::write(&path, bytes.map_err(failed)?)
                .inspect_err(|_| drop(std::fs::remove_file(&path)))
                .map_err(|why| failed(Error::output(&why)).caused_by(why))?;
        }
        Ok(())
    }

    /// A file's extension and its bytes.
    fn encode(
        &self,
        step: SaveStep,
        frame: &Frame,
        program: &Program,
        &SavedClass { chain, output, tails, .. }: &SavedClass<'_>,
        part: Option<&Objects>,
    ) -> Result<(&'static str, Result<Vec<u8>>)> {
        let (objects, extent) = (part.unwrap_or(&output.objects), program.extent());
        let mut picture = match (step, output.tapped(Purpose::Save(step))) {
            (SaveStep::Rois, _) => {
                let rank = chain.objects.as_ref().map_or(2, |rules| rules.rank);
                return Ok(("zip", rois::encode(objects, program, rank, self.is_volume)));
            }
            (SaveStep::Labels, _) => Picture::of_labels(program, objects),
            (SaveStep::Mask, _) if part.is_some() => {
                Picture::of_mask(program, &objects.mask(extent))
            }
            (SaveStep::Overlay, Some(Snapshot::Mask(mask))) => {
                Picture::overlay(frame, program, chain, |at| mask.get(at).into())
            }
            (SaveStep::Overlay, _) => {
                let labels = objects.labels(extent)?;
                Picture::overlay(frame, program, chain, |point| labels[extent.index(point)])
            }
            (_, Some(Snapshot::Mask(mask))) => Picture::of_mask(program, mask),
            (_, Some(Snapshot::Plane(plane))) => Picture::of_plane(program, plane, chain.sample),
            (_, None) => Picture::of_frame(frame, program, chain),
        }?;
        if step == SaveStep::Overlay {
            picture.draw_tails(tails);
        }
        let mut file = Cursor::new(Vec::new());
        reserve(file.get_mut(), picture.most_file_bytes())?;
        let encoded = picture.encode(&mut file, self.is_volume, program.scale);
        Ok((picture.extension(self.is_volume), encoded.map(|()| file.into_inner())))
    }
}

/// A frame with the outlines of one class, as a PNG file. A stack shows its middle plane.
pub(crate) fn overlay_png(frame: &Frame, counted: &Counted, class: usize) -> Result<Vec<u8>> {
    let (program, extent) = (&counted.program, counted.program.layout.extent());
    let of_mask = || Some(counted.mask(class)?.into_iter().map(u32::from).collect());
    let labels: Vec<u32> =
        counted.labels(class).or_else(of_mask).ok_or_else(|| Error::internal("no mask"))?;
    let Window { left, top, .. } = program.window;
    let chain = &program.chains[counted.catalog.chain_of(class)];
    let picture = Picture::overlay(frame, program, chain, |(x, y, z)| {
        labels[extent.index((left + x, top + y, z))]
    })?;
    let mut file = Cursor::new(Vec::new());
    picture.middle_plane().encode(&mut file, false, program.scale)?;
    Ok(file.into_inner())
}
