//! The options that say what does the counting. None of them changes a count.

use std::fmt;
use std::path::{Path, PathBuf};

use super::{Arity, Value, Whole, named_path, option_group, stored_path};

option_group! {
    /// The back end and how it is driven.
    struct EngineSettings [ForOneImage] {
        "Engine" {
            /// auto, gpu, cpu, opencl, or opencl:N for number N of `fluocount devices`
            /// [default: auto, the GPU where there is one, unless the CPU would be done sooner]
            "backend" "NAME" => backend: BackendChoice,
            /// Frames on the OpenCL device at once [default: 3, or 5 of a camera's size on a graphics card]
            "slots" "N" => slots: Whole<1, 64>,
            /// Worker threads for reading and for the CPU back end [default: one for each core]
            "threads" "N" => threads: Whole<1, 1024>,
            /// Check every step of every frame against the plain reference (slow)
            "verify" => verify: bool,
        }
        "" {
            /// Refuse to run if one of these files is used and has another checksum
            "sha256" "FILE=SUM" => checksums: Checksums [Revisable],
            /// Refuse to run if the built-in model is used and has another checksum
            "model-sha256" "SUM" => model_checksum: String [Revisable],
        }
    }
}

impl EngineSettings {
    pub fn thread_count(&self) -> usize {
        self.threads.map_or_else(crate::workers::cores, |threads| threads.0 as usize)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub(crate) enum BackendChoice {
    #[default]
    Auto,
    Gpu,
    Cpu,
    /// The best OpenCL device, or the one with this number.
    OpenCl(Option<usize>),
}

impl Value for BackendChoice {
    fn parse(text: &str, _: &Path) -> Result<Self, String> {
        match text.trim().to_ascii_lowercase().as_str() {
            "auto" => Ok(Self::Auto),
            "gpu" => Ok(Self::Gpu),
            "cpu" => Ok(Self::Cpu),
            "opencl" => Ok(Self::OpenCl(None)),
            other => match other.strip_prefix("opencl:").map(str::parse) {
                Some(Ok(number)) => Ok(Self::OpenCl(Some(number))),
                _ => Err("expected auto, gpu, cpu, opencl or opencl:N".into()),
            },
        }
    }

    fn store(&self) -> toml::Value {
        self.to_string().into()
    }
}

impl fmt::Display for BackendChoice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Auto => f.write_str("auto"),
            Self::Gpu => f.write_str("gpu"),
            Self::Cpu => f.write_str("cpu"),
            Self::OpenCl(None) => f.write_str("opencl"),
            Self::OpenCl(Some(number)) => write!(f, "opencl:{number}"),
        }
    }
}

/// Files with the SHA-256 that they had in an earlier run.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Checksums(pub Vec<(PathBuf, String)>);

impl Value for Checksums {
    const ARITY: Arity = Arity::Many;

    fn parse(text: &str, base: &Path) -> Result<Self, String> {
        let is_sum =
            |sum: &str| sum.len() == 64 && sum.bytes().all(|digit| digit.is_ascii_hexdigit());
        let pair = text.rsplit_once('=').filter(|(_, sum)| is_sum(sum));
        let (path, sum) = pair.ok_or("expected a file, =, and 64 hexadecimal digits")?;
        Ok(Self(vec![(named_path(path, base), sum.to_ascii_lowercase())]))
    }

    fn store(&self) -> toml::Value {
        let pairs = self.0.iter().map(|(path, sum)| format!("{}={sum}", stored_path(path)));
        pairs.collect::<Vec<_>>().into()
    }

    fn extend(&mut self, more: Self) {
        self.0.extend(more.0);
    }
}
