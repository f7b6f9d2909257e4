//! V4L2 cameras. Only [`v4l2`] talks to the kernel; the rest works on any [`device::Device`].

mod choice;
mod controls;
mod device;
mod fourcc;
mod identity;
mod link;
mod listing;
mod patience;
mod saturation;
mod schedule;
mod sequence;
mod setup;
#[cfg(test)]
mod simulated;
mod source;
#[cfg(test)]
mod tests;
mod v4l2;

use self::source::Camera;
use self::v4l2::{Node, Socket, Survey};
use super::kind::CameraName;
use crate::error::{ErrorKind, Result};
use crate::notice::Notices;
use crate::settings::Settings;
use crate::source::Source;

pub(super) fn open(
    name: &CameraName,
    settings: &mut Settings,
    notices: &Notices,
) -> Result<Box<dyn Source>> {
    let camera = find(name).and_then(|node| {
        let (title, host) = (node.identity.to_string(), Box::new(Socket::of(&node)));
        Camera::new(title, host, node.into_device()?, settings, notices)
    });
    Ok(Box::new(camera.map_err(|error| error.about(name))?))
}

fn find(name: &CameraName) -> Result<Node> {
    let part = match name {
        CameraName::Device(path) => return Node::open(path),
        CameraName::PartOfName(part) => part,
    };
    let mut survey = Survey::take();
    match (identity::pick(&survey.identities(), part), survey.closed.first()) {
        (Ok(index), _) => Ok(survey.cameras.swap_remove(index)),
        (Err(missing), Some(closed)) if missing.kind() == ErrorKind::Input => {
            Err(closed.clone().about("not among the cameras that can be opened"))
        }
        (Err(error), _) => Err(error),
    }
}

pub(super) fn list() -> Result<String> {
    let survey = Survey::take();
    let all = survey.identities();
    let mut entries = Vec::new();
    for node in survey.cameras {
        let identity = &node.identity;
        let mut lines = vec![format!("{}: {identity}", node.path.display())];
        let short_name = identity.short_name(&all).map(|name| shell_word(format!("camera:{name}")));
        let links = identity.links.iter().map(|link| link.display().to_string());
        lines.extend(
            short_name.into_iter().chain(links).map(|name| format!("  stable name: {name}")),
        );
        match node.into_device() {
            Ok(device) => lines.extend(listing::describe(&*device)),
            Err(why) => lines.push(format!("  {why}")),
        }
        entries.push(lines.join("\n") + "\n");
    }
    entries.extend(survey.closed.iter().map(|why| format!("{why}\n")));
    if entries.is_empty() {
        return Ok("No V4L2 camera is plugged in. Other cameras can pipe their frames to \
                   `fluocount run -`,\nor save them to a folder for `fluocount run FOLDER --watch`.\n"
            .to_owned());
    }
    Ok(entries.join("\n"))
}

/// `word` as it must be typed.
fn shell_word(word: String) -> String {
    let is_plain = word.chars().all(|letter| letter.is_alphanumeric() || ":._-".contains(letter));
    if is_plain { word } else { format!("'{}'", word.replace('\'', r"'\''")) }
}
