//! `--view`: one page, served from the binary, that shows a run and tunes it.
//!
//! The page asks for what it needs, so a run that nobody watches draws nothing, and a browser that
//! is stuck only stops asking. `page/types.d.ts` describes the answers, which are private to it.

mod access;
mod assets;
mod axes;
mod command;
mod connections;
mod download;
mod draw;
mod editor;
mod history;
mod inspector;
mod marking;
mod notices;
mod routes;
mod set_aside;
mod state;
mod statistics;
mod survey;
mod values;

use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::oneshot;

use self::access::Access;
use self::axes::Axes;
pub(crate) use self::notices::NoticeBoard;
use self::state::{Ending, Watched};
use self::survey::Survey;
use crate::error::{Error, Result};
use crate::pipeline::{Summary, Viewport};
use crate::settings::ViewAddress;
use crate::workers::spawn;

/// Tried first, so that a tunnel and the browser's stored choices serve the next run too.
const USUAL_PORT: u16 = 8765;
const SAMPLE_INTERVAL: Duration = Duration::from_millis(20);
/// How long a frame that is being drawn may delay the end of the process.
const DRAWING_GRACE: Duration = Duration::from_secs(2);

/// A port that is taken before the run changes any file.
pub(crate) struct ViewListener {
    listener: TcpListener,
    access: Access,
}

impl ViewListener {
    pub fn open(address: ViewAddress) -> Result<Self> {
        let local = |port| TcpListener::bind(SocketAddr::from((Ipv4Addr::LOCALHOST, port)));
        let listener = match address {
            ViewAddress::At(address) => TcpListener::bind(address).map_err(|why| {
                Error::settings(format!("--view cannot listen on {address}: {why}"))
            })?,
            _ => local(USUAL_PORT).or_else(|_| local(0)).map_err(cannot_serve)?,
        };
        listener.set_nonblocking(true).map_err(cannot_serve)?;
        let access = Access::new(listener.local_addr().map_err(cannot_serve)?)?;
        Ok(Self { listener, access })
    }

    pub fn serve(self, viewport: Viewport, notices: NoticeBoard) -> Result<View> {
        let Self { listener, access } = self;
        let runtime = tokio::runtime::Builder::new_current_thread()
            .thread_name("view")
            .enable_all()
            .build()
            .map_err(cannot_serve)?;
        let listener = {
            let _in_runtime = runtime.enter();
            tokio::net::TcpListener::from_std(listener).map_err(cannot_serve)?
        };
        let axes = Axes::of(&viewport.columns);
        let watched = Arc::new(Watched {
            survey: Survey::start(&viewport, &axes),
            axes,
            inspector: Mutex::default(),
            artist: Mutex::default(),
            id: access::random_word()?,
            viewport,
            notices,
            statistics: Mutex::default(),
            ending: Mutex::default(),
            edits: Mutex::default(),
            marking: Mutex::default(),
            turn: Mutex::default(),
        });
        let link = access.link();
        runtime.spawn(connections::serve(listener, routes::router(&watched, access)));
        runtime.spawn(gather_samples(Arc::clone(&watched)));
        let (open, closed) = oneshot::channel::<()>();
        let thread = spawn("view", move || {
            let _ = runtime.block_on(closed);
            runtime.shutdown_timeout(DRAWING_GRACE);
        })?;
        Ok(View { link, watched, server: Some((open, thread)) })
    }
}

async fn gather_samples(watched: Arc<Watched>) {
    while watched.ending.lock().is_none() {
        tokio::time::sleep(SAMPLE_INTERVAL).await;
        watched.gather_samples();
    }
}

fn cannot_serve(why: impl std::fmt::Display) -> Error {
    Error::output(format!("--view cannot start its server: {why}"))
}

/// Serves the page until it is dropped.
pub(crate) struct View {
    pub link: String,
    watched: Arc<Watched>,
    server: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl View {
    pub fn show_end(&self, summary: &Summary) {
        let failure = summary.failure.as_ref().map(Error::to_string);
        let (frames, fps, warnings) = (summary.frames(), summary.fps(), summary.notices());
        let compiled = self.watched.viewport.compiler.latest();
        let ending = Ending { frames, fps, failure, warnings, compiled };
        *self.watched.ending.lock() = Some(ending);
    }
}

impl Drop for View {
    fn drop(&mut self) {
        self.watched.marking.lock().cancel();
        if let Some((open, thread)) = self.server.take() {
            drop(open);
            let _ = thread.join();
        }
    }
}
