//! Answers the page's requests. All that takes time is done off the server's thread.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Router;
use axum::extract::{DefaultBodyLimit, Json, Path, Query, Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use serde::Deserialize;
use tokio::sync::Mutex;
use tokio::time::{sleep, sleep_until};

use super::access::Access;
use super::assets;
use super::command::Command;
use super::download::{self, Download};
use super::draw::{self, DrawRequest};
use super::history::FrameSpan;
use super::inspector::Pointer;
use super::state::Watched;
use crate::error::{Error, ErrorKind, Result};
use crate::notice::Spelling;

/// Room for a stroke over some 400,000 different colours.
const MOST_BODY_BYTES: usize = 4 << 20;
/// How long a request waits for a new frame, and how often it looks.
const FRAME_WAIT: Duration = Duration::from_secs(1);
const FRAME_POLL: Duration = Duration::from_millis(8);
/// The least time from one drawn frame to the next.
const SMOOTH_INTERVAL: Duration = Duration::from_millis(25);
/// The same above `FAST_FPS`, where the eye gains nothing by more, and the counting may be tight.
const SPARING_INTERVAL: Duration = Duration::from_millis(125);
const FAST_FPS: f64 = 120.0;

const POLICIES: [(&str, &str); 5] = [
    ("cache-control", "no-store"),
    (
        "content-security-policy",
        "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    ),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
];

#[derive(Clone)]
struct Server {
    watched: Arc<Watched>,
    /// When the next frame may be drawn. All pages share it, and so the cost of one.
    drawing: Arc<Mutex<Instant>>,
}

pub(super) fn router(watched: &Arc<Watched>, access: Access) -> Router {
    let root = access.root();
    let at = |path: &str| format!("{root}{path}");
    let drawing = Arc::new(Instant::now().into());
    Router::new()
        .route(&at(""), get(|| asset(Path("index.html".into()))))
        .route(&at("page/{name}"), get(asset))
        .route(&at("state"), get(state))
        .route(&at("frame"), get(frame))
        .route(&at("objects"), get(objects))
        .route(&at("command"), post(command))
        .route(&at("pipeline.toml"), get(pipeline_file))
        .route(&at("colors.csv"), get(color_list))
        .route(&at("model.safetensors"), get(model_file))
        .route(&at("marks.csv"), get(marks))
        .layer(DefaultBodyLimit::max(MOST_BODY_BYTES))
        .layer(middleware::from_fn_with_state(Arc::new(access), guard))
        .with_state(Server { watched: Arc::clone(watched), drawing })
}

async fn guard(State(access): State<Arc<Access>>, request: Request, next: Next) -> Response {
    let mut response = match access.check(request.uri().path(), request.headers()) {
        Ok(()) => next.run(request).await,
        Err(why) => (StatusCode::FORBIDDEN, why).into_response(),
    };
    for (name, value) in POLICIES {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

async fn asset(Path(name): Path<String>) -> Response {
    match assets::find(&name) {
        Some((media_type, text)) => ([(header::CONTENT_TYPE, media_type)], text).into_response(),
        None => StatusCode::NOT_FOUND.into_response(),
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Choices {
    span: FrameSpan,
    class: usize,
    /// How many the page has.
    notices: usize,
}

async fn state(State(server): State<Server>, Query(choice): Query<Choices>) -> Response {
    server.watched.viewport.player.iter().for_each(|player| player.begin());
    aside(move || Ok(Json(server.watched.state(choice.span, choice.notices)))).await
}

async fn objects(State(server): State<Server>, Query(pointer): Query<Pointer>) -> Response {
    let Server { watched, .. } = server;
    aside(move || watched.inspector.lock().inspect(&watched.viewport, pointer).map(Json)).await
}

async fn frame(State(server): State<Server>, Query(request): Query<DrawRequest>) -> Response {
    let give_up = Instant::now() + FRAME_WAIT;
    while !draw::has_news(&server.watched.viewport, &request) {
        if Instant::now() >= give_up {
            return StatusCode::NO_CONTENT.into_response();
        }
        sleep(FRAME_POLL).await;
    }
    let mut next_turn = server.drawing.lock_owned().await;
    sleep_until((*next_turn).into()).await;
    aside(move || {
        let began = Instant::now();
        let drawn = server.watched.artist.lock().draw(
            &server.watched.viewport,
            &server.watched.axes,
            &request,
        );
        *next_turn = match server.watched.fps() > FAST_FPS {
            // Large frames are drawn more seldom, so as to take a third of a core at most.
            true => began + SPARING_INTERVAL.max(3 * began.elapsed()),
            false => began + SMOOTH_INTERVAL,
        };
        drawn
    })
    .await
}

async fn command(State(server): State<Server>, Json(command): Json<Command>) -> Response {
    server.in_turn(|watched| command.execute(watched).map(|()| StatusCode::NO_CONTENT)).await
}

async fn pipeline_file(State(server): State<Server>) -> Response {
    server.in_turn(|watched| Ok(download::pipeline_file(&watched.viewport))).await
}

async fn color_list(State(server): State<Server>, Query(choice): Query<Choices>) -> Response {
    server.in_turn(move |watched| download::color_list(&watched.viewport, choice.class)).await
}

async fn model_file(State(server): State<Server>, Query(choice): Query<Choices>) -> Response {
    server.in_turn(move |watched| download::model_file(&watched.viewport, choice.class)).await
}

async fn marks(State(server): State<Server>, Query(choice): Query<Choices>) -> Response {
    server.in_turn(move |watched| watched.marking.lock().table(choice.class)).await
}

impl Server {
    async fn in_turn<T: IntoResponse + Send + 'static>(
        self,
        work: impl FnOnce(&Arc<Watched>) -> Result<T> + Send + 'static,
    ) -> Response {
        aside(move || {
            let _turn = self.watched.turn.lock();
            work(&self.watched)
        })
        .await
    }
}

async fn aside<T: IntoResponse + Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Response {
    match tokio::task::spawn_blocking(work).await.unwrap_or_else(|why| Err(Error::internal(why))) {
        Ok(answer) => answer.into_response(),
        Err(error) if matches!(error.kind(), ErrorKind::Settings | ErrorKind::Input) => {
            (StatusCode::UNPROCESSABLE_ENTITY, error.spelt(Spelling::Page)).into_response()
        }
        Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()).into_response(),
    }
}

impl IntoResponse for Download {
    fn into_response(self) -> Response {
        let disposition = format!("attachment; filename=\"{}\"", self.name);
        ([(header::CONTENT_DISPOSITION, disposition)], self.bytes).into_response()
    }
}
