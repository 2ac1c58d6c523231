//! Noting each exchange with a model as it goes, so that one which is cut off is there too.

use std::time::Instant;

use casehive_expr::Json;
use casehive_spec::{Exchange, Usage};

use super::attachment::named_only;
use super::message::attachments;
use super::prompt::Prompt;
use crate::Call;
use crate::web::Response;

/// The call's latest exchange. It ends when this is dropped.
pub(super) struct OpenExchange<'a> {
    call: &'a Call<'a>,
    began: Instant,
}

impl<'a> OpenExchange<'a> {
    /// The case has the attachments already.
    pub fn begin(prompt: &Prompt, request: &Json, call: &'a Call<'a>) -> Self {
        let request = named_only(request, &attachments(&prompt.messages));
        let exchanges = &mut call.recording.lock().exchanges;
        let after_ms = exchanges.last().map_or(0, |last| last.after_ms + last.duration_ms);
        let (provider, model) = (prompt.provider.key().into(), prompt.model.clone());
        exchanges.push(Exchange { provider, model, request, after_ms, ..Exchange::default() });
        Self { call, began: Instant::now() }
    }

    pub fn note_response(self, response: &Response) {
        let json = self.call.json_if_meant(&response.body).ok().flatten();
        let body = json.unwrap_or_else(|| String::from_utf8_lossy(&response.body).as_ref().into());
        self.call.change_exchange(|it| (it.status, it.response) = (Some(response.status.as_u16()), body));
    }
}

impl Drop for OpenExchange<'_> {
    fn drop(&mut self) {
        self.call.change_exchange(|it| it.duration_ms = self.began.elapsed().as_millis() as u64);
    }
}

impl Call<'_> {
    pub(super) fn note_usage(&self, usage: Usage) {
        *self.used.lock() += usage;
        self.change_exchange(|it| it.usage = usage);
    }

    fn change_exchange(&self, change: impl FnOnce(&mut Exchange)) {
        self.recording.lock().exchanges.last_mut().map(change);
    }
}
