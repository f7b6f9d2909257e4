//! The value of `--view`.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::Path;

use super::{Arity, Value};

/// Where the live view listens.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ViewAddress {
    Off,
    /// On this machine only, at any port that is free.
    Local,
    At(SocketAddr),
}

impl Value for ViewAddress {
    const ARITY: Arity = Arity::Optional;

    fn parse(text: &str, _: &Path) -> Result<Self, String> {
        let local = |port| SocketAddr::from((Ipv4Addr::LOCALHOST, port));
        match text.trim() {
            "true" => Ok(Self::Local),
            "false" => Ok(Self::Off),
            text => (text.strip_prefix("localhost:").unwrap_or(text).parse().map(local))
                .or_else(|_| text.parse())
                .map(Self::At)
                .map_err(|_| "expected a port, or an IP address and a port: 0.0.0.0:8080".into()),
        }
    }

    fn store(&self) -> toml::Value {
        match self {
            Self::At(address) => address.to_string().into(),
            other => (*other == Self::Local).into(),
        }
    }
}
