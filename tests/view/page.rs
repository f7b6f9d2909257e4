//! Asks a run's view what its page would.
#![allow(dead_code, reason = "each test binary uses its own part of this")]

use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::running::{HANG, Running};

pub struct Page {
    /// The address and the port.
    pub host: String,
    /// What all paths start with.
    pub root: String,
}

pub struct Answer {
    pub status: u16,
    pub head: String,
    pub body: Vec<u8>,
}

impl Answer {
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }
}

/// A frame as the page gets it.
pub struct Drawn {
    pub facts: Value,
    pub values: Vec<u8>,
    overlay: image::RgbaImage,
}

impl Drawn {
    pub fn overlay_at(&self, x: u32, y: u32) -> [u8; 4] {
        self.overlay.get_pixel(x, y).0
    }

    pub fn covered_pixels(&self) -> usize {
        self.overlay.pixels().filter(|pixel| pixel[3] > 0).count()
    }

    pub fn objects(&self, class: usize) -> u64 {
        self.facts["classes"][class]["objects"].as_u64().unwrap()
    }
}

/// Starts `fluocount run ARGS` with a view, and with a log only where `args` name one.
pub fn view(folder: &Path, args: &str) -> (Running, Page) {
    let mut run = Running::start_unread(folder, &format!("--backend cpu --view=0 {args}"));
    let page = Page::of(&mut run);
    (run, page)
}

/// Asks until there is an answer.
#[track_caller]
pub fn eventually<T>(mut ask: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(answer) = ask() {
            return answer;
        }
        assert!(start.elapsed() < HANG, "waited in vain");
        std::thread::sleep(Duration::from_millis(10));
    }
}

impl Page {
    #[track_caller]
    pub fn of(run: &mut Running) -> Self {
        run.await_words("View it at http://");
        let said = run.output("stderr");
        let link = said.split("View it at http://").nth(1).unwrap().lines().next().unwrap();
        let (host, root) = link.split_at(link.find('/').unwrap());
        Self { host: host.into(), root: root.into() }
    }

    /// Sends a request whose `headers` each end in a line break, and reads nothing.
    pub fn begin(&self, request: &str, headers: &str, body: &[u8]) -> TcpStream {
        let mut stream = TcpStream::connect(&self.host).unwrap();
        stream.set_read_timeout(Some(HANG)).unwrap();
        let len = body.len();
        let head = format!(
            "{request} HTTP/1.1\r\n{headers}Connection: close\r\nContent-Length: {len}\r\n\r\n"
        );
        // A server that refuses may close before all is written.
        let _ = stream.write_all(&[head.as_bytes(), body].concat());
        stream
    }

    pub fn ask(&self, request: &str, headers: &str, body: &[u8]) -> Answer {
        let mut bytes = Vec::new();
        let _ = self.begin(request, headers, body).read_to_end(&mut bytes);
        let end = bytes.windows(4).position(|four| four == b"\r\n\r\n").expect("no answer");
        let head = String::from_utf8_lossy(&bytes[..end]).into_owned();
        Answer { status: head[9..12].parse().unwrap(), head, body: bytes.split_off(end + 4) }
    }

    pub fn host_header(&self) -> String {
        format!("Host: {}\r\n", self.host)
    }

    pub fn get(&self, path: &str) -> Answer {
        self.ask(&format!("GET {}{path}", self.root), &self.host_header(), b"")
    }

    pub fn post(&self, body: &[u8]) -> Answer {
        let headers = self.host_header() + "Content-Type: application/json\r\n";
        self.ask(&format!("POST {}command", self.root), &headers, body)
    }

    #[track_caller]
    pub fn command(&self, command: Value) {
        let answer = self.post(command.to_string().as_bytes());
        assert_eq!(answer.status, 204, "{command}: {}", answer.text());
    }

    #[track_caller]
    pub fn refuses(&self, command: Value, words: &str) {
        let answer = self.post(command.to_string().as_bytes());
        assert!(
            answer.status == 422 && answer.text().contains(words),
            "{command}: {}",
            answer.text()
        );
    }

    #[track_caller]
    pub fn set(&self, key: &str, value: &str) {
        self.command(json!({ "do": "set", "class": 0, "key": key, "value": value }));
    }

    pub fn state(&self) -> Value {
        serde_json::from_slice(&self.get("state").body).unwrap()
    }

    #[track_caller]
    pub fn await_state(&self, is_met: impl Fn(&Value) -> bool) -> Value {
        eventually(|| Some(self.state()).filter(&is_met))
    }

    /// The latest frame, drawn as `query` says.
    #[track_caller]
    pub fn frame_with(&self, query: &str) -> Drawn {
        let ask = || Some(self.get(&format!("frame?{query}"))).filter(|it| it.status != 204);
        let answer = eventually(ask);
        assert_eq!(answer.status, 200, "{}", answer.text());
        let (len, rest) = answer.body.split_first_chunk().unwrap();
        let (facts, rest) = rest.split_at(u32::from_le_bytes(*len) as usize);
        let facts: Value = serde_json::from_slice(facts).unwrap();
        let (values, png) = rest.split_at(facts["picture"]["bytes"].as_u64().unwrap() as usize);
        let overlay = image::load_from_memory(png).unwrap().into_rgba8();
        Drawn { facts, values: values.into(), overlay }
    }

    #[track_caller]
    pub fn frame(&self) -> Drawn {
        self.frame_with("mask=true&outlines=true")
    }

    /// The first frame whose `fact` has this value.
    #[track_caller]
    pub fn await_frame(&self, fact: &str, value: u64) -> Drawn {
        eventually(|| Some(self.frame()).filter(|drawn| drawn.facts[fact] == value))
    }

    #[track_caller]
    pub fn seek(&self, position: u64) -> Drawn {
        self.command(json!({ "do": "seek", "position": position }));
        self.await_frame("frame", position)
    }
}
