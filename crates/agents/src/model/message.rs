//! What the user and the model have said, as the task's input has it.

use casehive_expr::{Json, Object, TextTemplate};
use casehive_spec::{LanguageModel, Outcome};

use super::attachment::{Attachment, named_only};
use super::prompt::run;
use crate::{Call, Example, lasting};

pub(super) struct Message {
    pub is_user: bool,
    /// Empty only if it has attachments.
    pub text: String,
    pub attachments: Vec<Attachment>,
}

impl Message {
    pub fn user(text: String) -> Self {
        Self { is_user: true, text, attachments: Vec::new() }
    }

    pub fn model(text: String) -> Self {
        Self { is_user: false, ..Self::user(text) }
    }

    /// `model` is the provider's name for that role.
    pub fn role(&self, model: &'static str) -> &'static str {
        if self.is_user { "user" } else { model }
    }

    /// Its attachments and then its text, which is the order that providers advise.
    pub fn parts(
        &self,
        attachment: impl Fn(&Attachment) -> serde_json::Value,
        text: fn(&str) -> serde_json::Value,
    ) -> serde_json::Value {
        self.attachments.iter().map(attachment).chain((!self.text.is_empty()).then(|| text(&self.text))).collect()
    }

    /// Bare text, which every server knows, unless it has attachments.
    pub fn content(
        &self,
        attachment: impl Fn(&Attachment) -> serde_json::Value,
        text: fn(&str) -> serde_json::Value,
    ) -> serde_json::Value {
        if self.attachments.is_empty() { self.text.as_str().into() } else { self.parts(attachment, text) }
    }
}

/// The messages that a task begins with.
pub(super) struct Opening {
    pub messages: Vec<Message>,
    /// The input with no attachment's content in it, so that none is sent as text.
    pub input: Json,
}

impl Opening {
    pub fn new(model: &LanguageModel, input: &Json, call: &Call) -> Result<Self, Outcome> {
        let mut messages = Vec::new();
        if model.messages.is_some() {
            let chat = run("messages", &model.messages, input.clone(), call)?;
            messages = read_chat(&chat).map_err(|why| lasting(format_args!("in the agent's `messages`, {why}")))?;
        }
        let mut attached = Vec::new();
        if model.attachments.is_some() {
            let given = run("attachments", &model.attachments, input.clone(), call)?;
            attached = Attachment::all(&given, attachments(&messages).len()).map_err(lasting)?;
        }
        let input = named_only(input, &[attachments(&messages), attached.iter().collect()].concat());

        let written = render("userMessageTemplate", &model.user_message_template, &input, call)?;
        messages.extend(written.or_else(|| model.messages.is_none().then(|| input.to_text())).map(Message::user));
        let last = messages.last_mut().filter(|message| message.is_user);
        last.ok_or_else(|| lasting("the agent's `messages` do not end with something from the user"))?
            .attachments
            .extend(attached);
        Ok(Self { messages, input })
    }
}

/// The examples as earlier turns. One that the agent's expressions cannot take is left out.
pub(super) fn example_turns(model: &LanguageModel, has_schema: bool, call: &Call) -> Vec<Message> {
    let (mut turns, mut cases) = (Vec::new(), Vec::new());
    for Example { case, input, output } in call.examples {
        let input = run("inputProjection", &model.input_projection, input.clone(), call);
        let asked = input.and_then(|input| Opening::new(model, &input, call)).ok().and_then(|mut it| it.messages.pop());
        let Some(asked) = asked.filter(|asked| asked.attachments.is_empty()) else { continue };
        let prose = output.as_object().filter(|it| it.len() == 1 && !has_schema).and_then(|it| it["text"].as_str());
        let answer = match prose {
            _ if call.speaks_envelope() => Json::from(Object::default().with("output", output.clone())).to_string(),
            Some(text) => text.to_owned(),
            None => output.to_string(),
        };
        turns.extend([asked, Message::model(answer)]);
        cases.push(case.clone());
    }
    call.recording.lock().examples = cases;
    turns
}

pub(super) fn attachments(messages: &[Message]) -> Vec<&Attachment> {
    messages.iter().flat_map(|message| &message.attachments).collect()
}

pub(super) fn render(
    name: &str,
    template: &Option<TextTemplate>,
    input: &Json,
    call: &Call,
) -> Result<Option<String>, Outcome> {
    let rendered = template.as_ref().map(|template| template.render(input, &call.scope)).transpose();
    rendered.map_err(|error| lasting(format_args!("the agent's `{name}` failed: {error}")))
}

/// A case's data must not speak as the system, so there is no such role. Providers refuse an empty message.
fn read_chat(chat: &Json) -> Result<Vec<Message>, String> {
    if chat.as_list().is_none() && !chat.is_null() {
        return Err(format!("{} is no list of `{{role, content}}`", chat.preview()));
    }
    let (mut messages, mut attached) = (Vec::new(), 0);
    for (number, item) in (1..).zip(chat.items()) {
        let is_user = match item["role"].as_str() {
            Some("user") => true,
            Some("assistant") => false,
            _ => {
                return Err(format!(
                    "message {number} has the role {}, not `user` or `assistant`",
                    item["role"].preview()
                ));
            }
        };
        let text = match &item["content"] {
            Json::Null => String::new(),
            Json::List(_) => {
                return Err(format!("message {number} has a list for `content`; give text, and `attachments`"));
            }
            content => content.to_text(),
        };
        let attachments = Attachment::all(&item["attachments"], attached)?;
        if !is_user && !attachments.is_empty() {
            return Err(format!("message {number} has attachments, which only the user's can"));
        }
        attached += attachments.len();
        if !text.trim().is_empty() || !attachments.is_empty() {
            messages.push(Message { is_user, text, attachments });
        }
    }
    Ok(messages)
}
