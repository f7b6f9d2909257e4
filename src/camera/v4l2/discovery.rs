//! Finds cameras among the video devices.

use std::fs;
use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags};
use v4l::v4l_sys::{
    V4L2_CAP_DEVICE_CAPS, V4L2_CAP_STREAMING, V4L2_CAP_VIDEO_CAPTURE,
    V4L2_CAP_VIDEO_CAPTURE_MPLANE, V4L2_CAP_VIDEO_M2M, V4L2_CAP_VIDEO_M2M_MPLANE,
};

use super::device::V4l2Camera;
use super::ioctl::{self, Api};
use super::words::{failed, text};
use crate::camera::contract::{AttachedCamera, Camera, Driver};
use crate::camera::identity::Identity;
use crate::camera::name::is_video_node;
use crate::error::{Error, Result};

pub(in crate::camera) struct V4l2;

impl Driver for V4l2 {
    fn attached(&self) -> Result<Vec<Result<AttachedCamera>>> {
        let paths = entries("/dev").into_iter().filter(|path| is_video_node(path));
        let nodes = paths.map(|path| VideoNode::open(&path).map_err(|it| it.about(path.display())));
        let cameras = nodes.filter(|node| node.as_ref().map_or(true, VideoNode::is_camera));
        Ok(cameras.map(|node| node.map(VideoNode::into_attached)).collect())
    }

    fn at(&self, path: &Path) -> Result<AttachedCamera> {
        VideoNode::open(path).map(VideoNode::into_attached)
    }
}

/// An open video device, which need not be a camera.
struct VideoNode {
    path: PathBuf,
    identity: Identity,
    capabilities: u32,
    file: OwnedFd,
}

impl VideoNode {
    fn open(path: &Path) -> Result<Self> {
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

    fn into_attached(self) -> AttachedCamera {
        let (address, identity) = (self.path.display().to_string(), self.identity.clone());
        AttachedCamera { address, identity, open: Box::new(move || self.into_camera()) }
    }

    fn into_camera(self) -> Result<Box<dyn Camera>> {
        const PIPE: &str =
            "pipe its frames to `fluocount run -` from GStreamer or its maker's tool";
        if !self.is_camera() {
            Err(Error::input(
                "this device gives no pictures: `fluocount cameras` lists those that do",
            ))
        } else if !self.can(V4L2_CAP_STREAMING) {
            Err(Error::input(format!("this camera's driver cannot stream: {PIPE}")))
        } else {
            let is_single = self.can(V4L2_CAP_VIDEO_CAPTURE);
            let api = if is_single { Api::SinglePlanar } else { Api::MultiPlanar };
            Ok(Box::new(V4l2Camera::new(self.file, api)))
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
