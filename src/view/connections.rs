//! Accepts connections, but never so many that the run would lack descriptors for its files.

use std::collections::VecDeque;

use axum::Router;
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tokio::task::JoinHandle;

/// A browser opens six.
const MOST_CONNECTIONS: usize = 64;

/// The oldest connection makes room for a new one. It may be that of a machine that has gone to
/// sleep, and a page that is still there connects again.
pub(super) async fn serve(mut listener: TcpListener, router: Router) {
    let mut open: VecDeque<JoinHandle<_>> = VecDeque::new();
    loop {
        let (stream, _) = Listener::accept(&mut listener).await;
        open.retain(|connection| !connection.is_finished());
        if open.len() == MOST_CONNECTIONS
            && let Some(oldest) = open.pop_front()
        {
            oldest.abort();
            let _ = oldest.await;
        }
        let service = TowerToHyperService::new(router.clone());
        let connection = http1::Builder::new().serve_connection(TokioIo::new(stream), service);
        open.push_back(tokio::spawn(connection));
    }
}
