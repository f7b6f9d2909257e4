//! Who may use the view: the token, and the checks that keep other web sites out.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use axum::http::uri::Authority;
use axum::http::{HeaderMap, header};
use subtle::ConstantTimeEq;

use crate::error::{Error, Result};

pub(super) struct Access {
    address: SocketAddr,
    /// The first part of every path. Other users of this machine can connect to 127.0.0.1 too.
    token: String,
    /// What other machines may call this one, where they can connect.
    host_name: Option<String>,
}

impl Access {
    pub fn new(address: SocketAddr) -> Result<Self> {
        let is_private = address.ip() == Ipv4Addr::LOCALHOST;
        let host_name = crate::platform::host_name().filter(|name| !is_private && !name.is_empty());
        Ok(Self { address, token: random_word()?, host_name })
    }

    /// What every path starts with.
    pub fn root(&self) -> String {
        format!("/{}/", self.token)
    }

    pub fn link(&self) -> String {
        let (root, port) = (self.root(), self.address.port());
        if self.address.ip().is_unspecified() {
            format!("http://{}:{port}{root}", self.host_name.as_deref().unwrap_or("localhost"))
        } else {
            format!("http://{}{root}", self.address)
        }
    }

    /// The error says why the request is refused.
    pub fn check(&self, path: &str, headers: &HeaderMap) -> Result<(), &'static str> {
        let host = headers.get(header::HOST).and_then(|host| host.to_str().ok());
        let Some(host) = host.filter(|host| self.is_own_host(host)) else {
            return Err("the Host is not this machine: use its IP address");
        };
        let own_origin = format!("http://{host}");
        if headers.get_all(header::ORIGIN).iter().any(|origin| *origin != *own_origin) {
            return Err("the Origin is another site");
        }
        let root = self.root();
        let start = path.as_bytes().get(..root.len()).unwrap_or_default();
        match bool::from(start.ct_eq(root.as_bytes())) {
            true => Ok(()),
            false => Err("the token is missing or wrong: use the link that fluocount printed"),
        }
    }

    /// Another site can point its own name at this machine, but cannot take one of these. The port
    /// is free, for tunnels.
    fn is_own_host(&self, host: &str) -> bool {
        let Ok(authority) = host.parse::<Authority>() else { return false };
        let name = authority.host();
        if let Ok(address) = name.trim_matches(['[', ']']).parse::<IpAddr>() {
            return address.is_loopback() || self.address.ip() != Ipv4Addr::LOCALHOST;
        }
        let machine = |name: &str| name.split('.').next().unwrap_or(name).to_ascii_lowercase();
        name.eq_ignore_ascii_case("localhost")
            || self.host_name.as_deref().is_some_and(|own| machine(own) == machine(name))
    }
}

/// 128 random bits in hexadecimal.
pub(super) fn random_word() -> Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes)
        .map_err(|why| Error::internal(format!("--view needs random numbers: {why}")))?;
    Ok(format!("{:032x}", u128::from_le_bytes(bytes)))
}
