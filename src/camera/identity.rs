//! Tells cameras apart by what stays the same when their device numbers change.

use std::fmt;
use std::path::PathBuf;

use crate::error::{Error, Result};

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Identity {
    pub model: String,
    pub port: String,
    pub serial: Option<String>,
    /// Which of its camera's devices this is, where one camera has several.
    pub index: Option<String>,
    /// Paths that lead to it whatever its device number is.
    pub links: Vec<PathBuf>,
}

impl Identity {
    /// Whether `other` is this camera, plugged in again. It may be in another port only if its
    /// serial number tells it from its `neighbours`: cheap cameras all have the same one.
    pub fn is_same(&self, other: &Self, neighbours: &[Self]) -> bool {
        let is_alike = |it: &Self| {
            (&it.model, &it.serial, &it.index) == (&self.model, &self.serial, &self.index)
        };
        let has_twin = neighbours.iter().any(|it| is_alike(it) && it.port != self.port);
        is_alike(other) && (other.port == self.port || (self.serial.is_some() && !has_twin))
    }

    /// What to put after `camera:` to pick this one among `all`.
    pub fn short_name(&self, all: &[Self]) -> Option<String> {
        self.names().find(|name| pick(all, name).is_ok_and(|index| all[index] == *self))
    }

    fn names(&self) -> impl Iterator<Item = String> {
        let links =
            self.links.iter().filter_map(|link| Some(link.file_name()?.to_str()?.to_owned()));
        let plain = [Some(self.model.clone()), self.serial.clone(), Some(self.port.clone())];
        plain.into_iter().flatten().chain(links).chain([self.to_string()])
    }
}

impl fmt::Display for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.model, self.port)
    }
}

/// The one camera that has `part` in a name. It never guesses between several.
pub(super) fn pick(all: &[Identity], part: &str) -> Result<usize> {
    let part = part.trim().to_lowercase();
    if part.is_empty() {
        return Err(Error::settings("add part of a name that `fluocount cameras` lists"));
    }
    let having = |is_match: &dyn Fn(&str) -> bool| -> Vec<_> {
        (0..all.len())
            .filter(|&at| all[at].names().any(|it| is_match(&it.to_lowercase())))
            .collect()
    };
    // A whole name wins, or `Cam` could never be picked beside `Cam HD`.
    let mut matches = having(&|name| name == part);
    if matches.is_empty() {
        matches = having(&|name| name.contains(&part));
    }
    let list = |indices: &mut dyn Iterator<Item = usize>| {
        indices.map(|at| all[at].to_string()).collect::<Vec<_>>().join(", ")
    };
    match matches[..] {
        [only] => Ok(only),
        [] if all.is_empty() => Err(Error::input("there is no such camera: none is plugged in")),
        [] => Err(Error::input(format!(
            "there is no such camera among {}",
            list(&mut (0..all.len()))
        ))),
        _ => Err(Error::settings(format!(
            "several cameras have this in their name: {}; `fluocount cameras` gives each its own",
            list(&mut matches.iter().copied())
        ))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn camera(model: &str, port: &str, serial: Option<&str>) -> Identity {
        let (model, port, serial) = (model.into(), port.into(), serial.map(Into::into));
        Identity { model, port, serial, index: None, links: Vec::new() }
    }

    #[test]
    fn a_name_picks_one_camera_or_none() {
        let all = [
            camera("Cam", "usb-1", None),
            camera("Cam HD", "usb-2", Some("A7")),
            camera("Cam HD", "usb-3", None),
        ];
        assert_eq!(pick(&all, "cam").unwrap(), 0);
        assert!(
            pick(&all, "HD").unwrap_err().to_string().contains("Cam HD (usb-2), Cam HD (usb-3)")
        );
        assert!(pick(&all, "scope").unwrap_err().to_string().contains("no such camera among Cam"));
        assert!(pick(&all[..1], " ").is_err());
        assert_eq!(all.each_ref().map(|it| it.short_name(&all).unwrap()), ["Cam", "A7", "usb-3"]);
    }

    #[test]
    fn only_a_serial_number_of_its_own_lets_a_camera_change_ports() {
        let (ours, moved) = (camera("Cam", "usb-1", Some("1")), camera("Cam", "usb-2", Some("1")));
        let with_twin = [ours.clone(), moved.clone()];
        assert!(ours.is_same(&moved, &with_twin[..1]));
        assert!(!ours.is_same(&moved, &with_twin));
        assert!(ours.is_same(&ours, &with_twin));
        assert!(!ours.is_same(&camera("Cam", "usb-1", Some("2")), &[]));
        assert!(!camera("Cam", "usb-1", None).is_same(&camera("Cam", "usb-2", None), &[]));
    }
}
