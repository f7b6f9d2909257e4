//! Finds cameras among the video devices: by path, by name, and again after re-plugging.

use std::fs;
use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags};
use v4l::v4l_sys::{
    V4L2_CAP_DEVICE_CAPS, V4L2_CAP_STREAMING, V4L2_CAP_VIDEO_CAPTURE,
    V4L2_CAP_VIDEO_CAPTURE_MPLANE, V4L2_CAP_VIDEO_M2M, V4L2_CAP_VIDEO_M2M_MPLANE,
};

use super::driver::Driver;
use super::{ioctl, text};
use crate::error::{Error, Result};
use crate::source::live::camera::device::{Device, Host};
use crate::source::live::camera::identity::Identity;
use crate::source::live::camera::setup::failed;

/// An open video device, which need not be a camera.
pub(in crate::source::live::camera) struct Node {
    pub path: PathBuf,
    pub identity: Identity,
    capabilities: u32,
    file: OwnedFd,
}

impl Node {
    pub fn open(path: &Path) -> Result<Self> {
        Self::try_open(path).map_err(refusal)
    }

    fn try_open(path: &Path) -> io::Result<Self> {
        let path = path.canonicalize()?;
        let file = rustix::fs::open(
            &path,
            OFlags::RDWR | OFlags::NONBLOCK | OFlags::CLOEXEC,
            Mode::empty(),
        )?;
        let about = ioctl::query_capabilities(&file, |_| {})?;
        let is_split = about.capabilities & V4L2_CAP_DEVICE_CAPS != 0;
        let capabilities = if is_split { about.device_caps } else { about.capabilities };
        let sysfs = Path::new("/sys/class/video4linux").join(path.file_name().unwrap_or_default());
        let attribute =
            |name| fs::read(sysfs.join(name)).map(|it| text(&it)).ok().filter(|it| !it.is_empty());
        let identity = Identity {
            model: text(&about.card),
            port: text(&about.bus_info),
            serial: attribute("device/../serial"),
            index: attribute("index"),
            links: links_to(&path),
        };
        Ok(Self { path, identity, capabilities, file })
    }

    /// Metadata nodes, outputs and codecs are video devices too.
    fn is_camera(&self) -> bool {
        self.can(V4L2_CAP_VIDEO_CAPTURE | V4L2_CAP_VIDEO_CAPTURE_MPLANE)
            && !self.can(V4L2_CAP_VIDEO_M2M | V4L2_CAP_VIDEO_M2M_MPLANE)
    }

    fn can(&self, any_of: u32) -> bool {
        self.capabilities & any_of != 0
    }

    pub fn into_device(self) -> Result<Box<dyn Device>> {
        const PIPE: &str =
            "pipe its frames to `fluocount run -` from GStreamer or its maker's tool";
        if !self.is_camera() {
            Err(Error::input(
                "this device gives no pictures: `fluocount cameras` lists those that do",
            ))
        } else if !self.can(V4L2_CAP_VIDEO_CAPTURE) {
            Err(Error::input(format!("multi-planar cameras cannot be read directly: {PIPE}")))
        } else if !self.can(V4L2_CAP_STREAMING) {
            Err(Error::input(format!("this camera's driver cannot stream: {PIPE}")))
        } else {
            Ok(Box::new(Driver::new(self.file)))
        }
    }
}

fn refusal(error: io::Error) -> Error {
    use rustix::io::Errno;
    match Errno::from_io_error(&error) {
        Some(Errno::NOENT | Errno::NODEV | Errno::NXIO) => {
            Error::input("there is no such camera: `fluocount cameras` lists those plugged in")
        }
        Some(Errno::ACCESS | Errno::PERM) => Error::input(
            "permission denied: join the `video` group with `sudo usermod -aG video $USER`, \
             and log in again",
        ),
        Some(Errno::NOTTY | Errno::ISDIR) => Error::input("this is not a video device"),
        _ => failed("open the camera")(error),
    }
}

fn entries(folder: &str) -> Vec<PathBuf> {
    let mut paths: Vec<_> =
        fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path()).collect();
    alphanumeric_sort::sort_path_slice(&mut paths);
    paths
}

fn links_to(device: &Path) -> Vec<PathBuf> {
    let links = ["/dev/v4l/by-id", "/dev/v4l/by-path"].into_iter().flat_map(entries);
    links.filter(|link| link.canonicalize().is_ok_and(|target| target == device)).collect()
}

/// The cameras that are plugged in.
#[derive(Default)]
pub(in crate::source::live::camera) struct Survey {
    pub cameras: Vec<Node>,
    /// Devices that may be cameras, each with why it cannot be opened.
    pub closed: Vec<Error>,
}

impl Survey {
    pub fn take() -> Self {
        let mut survey = Self::default();
        for path in
            entries("/dev").iter().filter(|path| crate::source::live::kind::is_video_node(path))
        {
            match Node::open(path) {
                Ok(node) => survey.cameras.extend(node.is_camera().then_some(node)),
                Err(error) => survey.closed.push(error.about(path.display())),
            }
        }
        survey
    }

    pub fn identities(&self) -> Vec<Identity> {
        self.cameras.iter().map(|node| node.identity.clone()).collect()
    }
}

/// Where the run's camera is looked for after an outage.
pub(in crate::source::live::camera) struct Socket {
    identity: Identity,
    /// The cameras that were there at the start, itself included.
    neighbours: Vec<Identity>,
}

impl Socket {
    pub fn of(node: &Node) -> Self {
        Self { identity: node.identity.clone(), neighbours: Survey::take().identities() }
    }
}

impl Host for Socket {
    fn reopen(&mut self) -> Result<Option<Box<dyn Device>>> {
        let mut cameras = Survey::take().cameras.into_iter();
        let same = cameras.find(|node| self.identity.is_same(&node.identity, &self.neighbours));
        same.map(Node::into_device).transpose()
    }
}
