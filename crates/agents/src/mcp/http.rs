//! A server that has restarted should answer an old session with 404. Those of the official SDKs have answered 400, with
//! an error that names no request, and for which a call would wait in vain.

use std::collections::HashMap;
use std::sync::Arc;

use reqwest::header::{HeaderName, HeaderValue};
use rmcp::model::{ClientJsonRpcMessage, JsonRpcMessage};
use rmcp::transport::common::client_side_sse::BoxedSseResponse;
use rmcp::transport::streamable_http_client::{
    StreamableHttpClient, StreamableHttpError, StreamableHttpPostResponse, StreamableHttpResponseLimits,
};

type Headers = HashMap<HeaderName, HeaderValue>;
pub(super) type Error = StreamableHttpError<reqwest::Error>;

#[derive(Clone)]
pub(super) struct Client {
    pub web: reqwest::Client,
    pub limits: StreamableHttpResponseLimits,
}

impl StreamableHttpClient for Client {
    type Error = reqwest::Error;

    async fn post_message(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        auth: Option<String>,
        headers: Headers,
    ) -> Result<StreamableHttpPostResponse, Error> {
        let asked = if let JsonRpcMessage::Request(request) = &message { Some(request.id.clone()) } else { None };
        let has_session = session.is_some();
        let said =
            match self.web.post_message_with_response_limits(uri, message, session, auth, headers, self.limits).await {
                Ok(StreamableHttpPostResponse::Json(JsonRpcMessage::Error(it), _))
                    if asked.is_some() && it.id != asked =>
                {
                    it.error.message
                }
                Err(Error::UnexpectedServerResponse(said)) if said.starts_with("HTTP 400") => said,
                other => return other,
            };
        let is_forgotten =
            has_session && ["session", "not initialized"].iter().any(|words| said.to_lowercase().contains(words));
        Err(if is_forgotten { Error::SessionExpired } else { Error::UnexpectedServerResponse(said) })
    }

    async fn delete_session(
        &self,
        uri: Arc<str>,
        session: Arc<str>,
        auth: Option<String>,
        headers: Headers,
    ) -> Result<(), Error> {
        self.web.delete_session(uri, session, auth, headers).await
    }

    async fn get_stream(
        &self,
        uri: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        auth: Option<String>,
        headers: Headers,
    ) -> Result<BoxedSseResponse, Error> {
        self.web
            .get_stream_with_max_sse_event_size(uri, session, last_event, auth, headers, self.limits.max_sse_event_size)
            .await
    }
}
