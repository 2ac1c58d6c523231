//! Accepting connections, and closing them.

use std::sync::Arc;
use std::time::Duration;

use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio_io_timeout::TimeoutWriter;

use crate::Server;

/// More connections than this wait in the kernel's queue.
const CONNECTIONS_MAX: u32 = 30_000;
/// A client that takes nothing of an answer for this long is cut off, so that the answer can leave memory.
const WRITE_TIMEOUT: Duration = Duration::from_secs(30);

/// A connection that sends no request for this long is closed.
const IDLE_TIMEOUT: Duration = Duration::from_secs(75);

/// How long requests under way have to finish, once the engine is stopping.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(5);

impl Server {
    /// Serves until the engine stops, and then until the requests under way are answered.
    pub async fn serve(self: Arc<Self>, listener: TcpListener) {
        let service = TowerToHyperService::new(self.router());
        let connections = Arc::new(Semaphore::new(CONNECTIONS_MAX as usize));
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(IDLE_TIMEOUT).max_buf_size(64 << 10);
        loop {
            let accept = async { (connections.clone().acquire_owned().await, listener.accept().await) };
            let (permit, socket) = tokio::select! {
                () = self.engine.stopping() => break,
                accepted = accept => accepted,
            };
            let socket = match socket {
                Ok((socket, _)) => socket,
                Err(error) => {
                    tracing::warn!(%error, "cannot accept a connection");
                    tokio::time::sleep(Duration::from_millis(100)).await;
                    continue;
                }
            };
            socket.set_nodelay(true).ok();
            let mut socket = TimeoutWriter::new(socket);
            socket.set_timeout(Some(WRITE_TIMEOUT));
            let connection = http.serve_connection(TokioIo::new(Box::pin(socket)), service.clone());
            let engine = self.engine.clone();
            tokio::spawn(async move {
                let _permit = permit;
                tokio::pin!(connection);
                tokio::select! {
                    biased;
                    _ = &mut connection => return,
                    () = engine.stopping() => connection.as_mut().graceful_shutdown(),
                }
                connection.await.ok();
            });
        }
        drop(listener);
        tokio::time::timeout(DRAIN_TIMEOUT, connections.acquire_many(CONNECTIONS_MAX)).await.ok();
    }
}
