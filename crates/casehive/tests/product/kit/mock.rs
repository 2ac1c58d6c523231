use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, Method, Response, Uri};
use futures_util::{StreamExt, stream};
use serde_json::Value;
use tokio::sync::{AcquireError, Semaphore};

use super::RUNTIME;

/// An HTTP service that answers by a script, and keeps what it received.
pub struct Mock {
    pub url: String,
    received: Arc<Mutex<Vec<Received>>>,
    gate: Arc<Semaphore>,
}

#[derive(Clone, Debug)]
pub struct Received {
    pub method: Method,
    /// With the query.
    pub path: String,
    pub headers: HeaderMap,
    pub body: Value,
    pub bytes: Bytes,
}

#[derive(Clone)]
pub struct Scripted {
    status: u16,
    headers: Vec<(&'static str, String)>,
    /// None drops the connection.
    body: Option<Vec<u8>>,
    /// Where the body is cut into chunks, each with whether the rest is held.
    cuts: Vec<(usize, bool)>,
    between_chunks: Duration,
    held: bool,
    delay: Duration,
}

impl Scripted {
    pub fn new(status: u16, body: impl ToString) -> Self {
        Self { status, ..Self::bytes(body.to_string().as_bytes()) }
    }

    pub fn bytes(body: &[u8]) -> Self {
        Self { body: Some(body.into()), ..Self::dropped() }
    }

    /// The request is read, and the connection then closed with no answer.
    pub fn dropped() -> Self {
        Self {
            status: 200,
            headers: Vec::new(),
            body: None,
            cuts: Vec::new(),
            between_chunks: Duration::ZERO,
            held: false,
            delay: Duration::ZERO,
        }
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(self.body.as_ref().unwrap()).unwrap()
    }

    pub fn header(mut self, name: &'static str, value: &str) -> Self {
        self.headers.push((name, value.into()));
        self
    }

    pub fn text(&self) -> &str {
        str::from_utf8(self.body.as_ref().unwrap()).unwrap()
    }

    /// Only so many bytes of it are sent.
    pub fn ending_at(mut self, bytes: usize) -> Self {
        self.body.as_mut().unwrap().truncate(bytes);
        self
    }

    /// A new chunk begins at each of these, in order.
    pub fn cut_at(self, bytes: impl IntoIterator<Item = usize>) -> Self {
        Self { cuts: bytes.into_iter().map(|at| (at, false)).collect(), ..self }
    }

    /// Each of its server-sent events comes this long after the one before.
    pub fn paced(self, between_chunks: Duration) -> Self {
        let starts: Vec<_> = self.text().match_indices("data: ").map(|(at, _)| at).collect();
        Self { between_chunks, ..self.cut_at(starts) }
    }

    /// What follows the event that has this text in it waits for [`Mock::release`].
    pub fn held_after(mut self, text: &str) -> Self {
        let start = self.text().find(text).unwrap();
        self.cuts.push((start + self.text()[start..].find("\n\n").unwrap() + 2, true));
        self
    }

    pub fn after(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    /// Not sent until [`Mock::release`] lets it through.
    pub fn held(self) -> Self {
        Self { held: true, ..self }
    }
}

impl Mock {
    /// The script gets each request, and how many came before it.
    pub fn new(script: impl Fn(&Received, usize) -> Scripted + Send + Sync + 'static) -> Self {
        let (received, gate, script) =
            (Arc::new(Mutex::new(Vec::new())), Arc::new(Semaphore::new(0)), Arc::new(script));
        let (log, held) = (received.clone(), gate.clone());
        let answer = async move |method: Method, uri: Uri, headers: HeaderMap, body: Bytes| {
            let request = Received {
                method,
                path: uri.to_string(),
                headers,
                body: serde_json::from_slice(&body).unwrap_or_default(),
                bytes: body,
            };
            let scripted = {
                let mut log = log.lock().unwrap();
                log.push(request.clone());
                script(&request, log.len() - 1)
            };
            if !scripted.delay.is_zero() {
                tokio::time::sleep(scripted.delay).await;
            }
            if scripted.held {
                held.acquire().await.unwrap().forget();
            }
            let response = scripted
                .headers
                .iter()
                .fold(Response::builder(), |response, (name, value)| response.header(*name, value));
            // Unwinding ends the connection's task, and prints nothing.
            let body = scripted.body.unwrap_or_else(|| std::panic::resume_unwind(Box::new(())));
            let body = if scripted.cuts.is_empty() {
                body.into()
            } else {
                in_chunks(body.into(), scripted.cuts, scripted.between_chunks, held)
            };
            response.status(scripted.status).body(body).unwrap()
        };
        let _within = RUNTIME.enter();
        let socket = tokio::net::TcpSocket::new_v4().unwrap();
        socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
        let url = format!("http://{}", socket.local_addr().unwrap());
        RUNTIME.spawn(axum::serve(socket.listen(2048).unwrap(), axum::Router::new().fallback(answer)).into_future());
        Self { url, received, gate }
    }

    /// Gives these answers in order, and the last from then on.
    pub fn answering(answers: Vec<Scripted>) -> Self {
        Self::new(move |_, before| answers[before.min(answers.len() - 1)].clone())
    }

    pub fn received(&self) -> Vec<Received> {
        self.received.lock().unwrap().clone()
    }

    #[track_caller]
    pub fn await_requests(&self, count: usize) {
        super::eventually("the requests arrive", || self.received.lock().unwrap().len() >= count);
    }

    pub fn release(&self, answers: usize) {
        self.gate.add_permits(answers);
    }
}

fn in_chunks(body: Bytes, cuts: Vec<(usize, bool)>, pause: Duration, gate: Arc<Semaphore>) -> Body {
    let ends: Vec<_> = cuts.iter().map(|(at, _)| *at).chain([body.len()]).collect();
    let chunks = stream::iter([(0, false)].into_iter().chain(cuts).zip(ends)).then(move |((start, is_held), end)| {
        let (chunk, gate) = (body.slice(start..end), gate.clone());
        async move {
            if !pause.is_zero() {
                tokio::time::sleep(pause).await;
            }
            gate.acquire_many(u32::from(is_held)).await?.forget();
            Ok::<_, AcquireError>(chunk)
        }
    });
    Body::from_stream(chunks)
}
