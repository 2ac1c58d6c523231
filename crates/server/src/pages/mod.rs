//! The command centre. Each page is a function from a session's operations to HTML.
//!
//! `assets/page.js` keeps a page live, by fetching it again when `/live` says that something has happened, and sends
//! each form to the API. Text from users reaches a page only through maud, which escapes it.

mod agents;
mod case;
mod cases;
mod chart;
mod evolution;
mod frame;
mod graph;
mod inbox;
mod overview;
mod parts;
mod readiness;
mod society;
mod start;

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::extract::State;
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS,
};
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use casehive_api::{Need, Operation, Problem, ReadFeed, Result, Session};
use casehive_expr::Json;
use casehive_spec::Interval;
use futures_util::future::BoxFuture;
use maud::Markup;
use serde::de::DeserializeOwned;

use crate::Server;
use crate::auth::is_own_path;
use crate::routes::Failure;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
form-action 'self'; base-uri 'none'; frame-ancestors 'none'";
/// However much happens, a page is told no more often than this.
const LIVE_INTERVAL: Duration = Duration::from_millis(400);

/// One request for a page.
struct Visit {
    session: Session,
    /// The last part of the path.
    id: String,
    query: HashMap<String, String>,
}

/// A title, and what is under it.
struct Page(String, Markup);

type Render = for<'a> fn(&'a Visit) -> BoxFuture<'a, Result<Page>>;

const PAGES: [(&str, Render); 10] = [
    ("/", |visit| Box::pin(overview::page(visit))),
    ("/readiness", |visit| Box::pin(readiness::page(visit))),
    ("/cases", |visit| Box::pin(cases::page(visit))),
    ("/cases/{id}", |visit| Box::pin(case::page(visit))),
    ("/agents", |visit| Box::pin(agents::all(visit))),
    ("/agents/{id}", |visit| Box::pin(agents::one(visit))),
    ("/society", |visit| Box::pin(society::page(visit))),
    ("/evolution", |visit| Box::pin(evolution::all(visit))),
    ("/evolution/{id}", |visit| Box::pin(evolution::one(visit))),
    ("/inbox", |visit| Box::pin(inbox::page(visit))),
];

const ASSETS: [(&str, &str, &str); 3] = [
    ("/assets/page.css", "text/css; charset=utf-8", include_str!("assets/page.css")),
    ("/assets/page.js", "text/javascript; charset=utf-8", include_str!("assets/page.js")),
    ("/assets/icon.svg", "image/svg+xml", include_str!("assets/icon.svg")),
];

pub(crate) fn router() -> Router<Arc<Server>> {
    let mut router = Router::new().route("/live", get(live));
    for (path, render) in PAGES {
        router = router.route(path, get(move |State(server), uri, headers| serve(server, render, uri, headers)));
    }
    for (path, kind, text) in ASSETS {
        router = router.route(path, get(async move || ([(CONTENT_TYPE, kind), (CACHE_CONTROL, "no-cache")], text)));
    }
    router
}

async fn serve(server: Arc<Server>, render: Render, uri: Uri, headers: HeaderMap) -> Response {
    let query: HashMap<_, _> =
        form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()).into_owned().collect();
    let [token, tenant] = ["token", "tenant"].map(|key| query.get(key).map(|value| value.trim()));
    let token = token.filter(|_| uri.path() == "/");
    let next = query.get("next").filter(|next| is_own_path(next)).cloned().unwrap_or_else(|| without_sign_in(&uri));
    if token.or(tenant).is_some() {
        let signed_in = server.sign_in(token, tenant, &next).await;
        return signed_in
            .unwrap_or_else(|problem| respond(problem.status, frame::sign_in(Some(&problem), &next, false)));
    }
    let opened = async {
        let session = server.session(&headers).await?;
        let waiting = session.count_inbox(100).await?;
        Ok::<_, Problem>((session, waiting))
    };
    let (session, waiting) = match opened.await {
        Ok(opened) => opened,
        Err(problem) => {
            let shown = Some(&problem).filter(|it| it.status != 401);
            return respond(problem.status, frame::sign_in(shown, &next, matches!(problem.status, 401 | 403)));
        }
    };
    let id = percent_encoding::percent_decode_str(uri.path().rsplit('/').next().unwrap_or_default())
        .decode_utf8_lossy()
        .into();
    let visit = Visit { session, id, query };
    let (status, page) =
        render(&visit).await.map_or_else(|problem| (problem.status, frame::trouble(&problem)), |page| (200, page));
    respond(status, frame::around(&visit, uri.path(), waiting, page))
}

/// The page's address, less what only signs in.
fn without_sign_in(uri: &Uri) -> String {
    let pairs = form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
    let kept = pairs.filter(|(name, _)| !["token", "tenant", "next"].contains(&&**name));
    match form_urlencoded::Serializer::new(String::new()).extend_pairs(kept).finish() {
        query if query.is_empty() => uri.path().to_owned(),
        query => format!("{}?{query}", uri.path()),
    }
}

fn respond(status: u16, page: Markup) -> Response {
    let headers = [
        (CONTENT_TYPE, "text/html; charset=utf-8"),
        (CONTENT_SECURITY_POLICY, POLICY),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (REFERRER_POLICY, "same-origin"),
        (CACHE_CONTROL, "no-store"),
    ];
    (StatusCode::from_u16(status).unwrap_or_default(), headers, page.0).into_response()
}

/// A message when the tenant's feed has moved, and after a while even if it has not, since time alone changes a page.
async fn live(State(server): State<Arc<Server>>, headers: HeaderMap) -> std::result::Result<Response, Failure> {
    server.session(&headers).await?.permit(Need::Read)?;
    let messages = futures_util::stream::unfold((server, headers, None), async |(server, headers, after)| {
        let session = server.session(&headers).await.ok().filter(|_| !server.engine.is_stopping())?;
        if after.is_some() {
            session.call(ReadFeed { after, limit: Some(1), wait: Some(Interval::seconds(10)) }).await.ok()?;
            tokio::time::sleep(LIVE_INTERVAL).await;
        }
        let end = session.call(ReadFeed::default()).await.ok()?.next;
        Some((Ok::<_, Infallible>("data: changed\n\n"), (server, headers, end)))
    });
    Ok((crate::stream::HEADERS, Body::from_stream(messages)).into_response())
}

impl Visit {
    async fn call<O: Operation>(&self, request: O) -> Result<O::Output> {
        self.session.call(request).await
    }

    /// Whether to offer an action.
    fn may<O: Operation>(&self) -> bool {
        self.session.permit(O::ROUTE.need).is_ok()
    }

    fn text(&self, key: &str) -> Option<String> {
        self.query.get(key).map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
    }

    fn value<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        self.text(key).map(|text| Json::from(text).read()).transpose().map_err(Problem::invalid)
    }
}
