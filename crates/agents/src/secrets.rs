//! Secrets: read from the environment for a connection's settings, and masked in whatever comes back.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use casehive_expr::{Json, KeyPath, Object, Scope, TextTemplate};
use casehive_spec::{Busy, Outcome, Recording, Reply, secret_variable};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::{Call, failed};

const MASK: &str = "[secret]";

/// Masking anything shorter would damage ordinary text, and hide nothing.
const MASKED_BYTES_MIN: usize = 4;

/// A shorter run of base64 turns up by chance in any large file that an agent sends.
const MASKED_BASE64_MIN: usize = 8;

const REASON_BYTES_MAX: usize = 600;

/// All but what RFC 3986 calls unreserved.
pub(crate) const URL_UNSAFE: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// Reads an environment variable.
pub type Environment = Arc<dyn Fn(&str) -> Option<String> + Send + Sync>;

/// Every secret that a tenant's agents use, or ever have. A command inherits the environment, and a service remembers
/// what it was sent, so any of them could be echoed.
pub struct Secrets {
    environment: Environment,
    variables: BTreeSet<String>,
    /// Longest first, so that one which holds another is masked whole.
    spellings: Vec<String>,
}

impl Secrets {
    pub fn new(environment: Environment) -> Self {
        Self { environment, variables: BTreeSet::new(), spellings: Vec::new() }
    }

    /// The names of the variables that hold them.
    pub fn variables(&self) -> &BTreeSet<String> {
        &self.variables
    }

    pub(crate) fn read(&self, path: &KeyPath) -> Result<String, String> {
        let name = secret_variable(&path.0).map_err(|error| error.to_string())?;
        self.value(&name).ok_or_else(|| {
            format!("`$secret{path}` is not set: put it in casehive's environment as {name}, or in `.env`; a server reads those as it starts")
        })
    }

    fn value(&self, variable: &str) -> Option<String> {
        (self.environment)(variable).map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
    }

    /// These, and those in some more variables.
    #[must_use]
    pub fn and(&self, more: impl IntoIterator<Item = String>) -> Self {
        let variables: BTreeSet<_> = self.variables.iter().cloned().chain(more).collect();
        let mut spellings = self.spellings.clone();
        for value in variables.iter().filter_map(|variable| self.value(variable)) {
            let quoted = Json::from(&*value).to_string();
            spellings.push(quoted[1..quoted.len() - 1].to_owned());
            spellings.push(value.replace('/', "\\/"));
            spellings.push(utf8_percent_encode(&value, URL_UNSAFE).to_string());
            spellings.extend(base64_spellings(&value));
            spellings.push(value);
        }
        spellings.retain(|spelling| spelling.len() >= MASKED_BYTES_MIN);
        spellings.sort_by_cached_key(|spelling| (Reverse(spelling.len()), spelling.clone()));
        spellings.dedup();
        Self { environment: self.environment.clone(), variables, spellings }
    }

    pub fn mask_reply(&self, reply: Reply) -> Reply {
        let outcome = match reply.outcome {
            Outcome::Output(output) => Outcome::Output(self.mask_json(&output)),
            Outcome::Declined(reason) => Outcome::Declined(self.start_of(&reason)),
            Outcome::Failed(reason) => Outcome::Failed(self.start_of(&reason)),
            Outcome::Lasting(reason) => Outcome::Lasting(self.start_of(&reason)),
            Outcome::Unreadable(reason) => Outcome::Unreadable(self.start_of(&reason)),
            Outcome::Delegate(parts) => Outcome::Delegate(self.mask_within(&parts)),
            Outcome::Unfit(reason) => Outcome::Unfit(self.start_of(&reason)),
            Outcome::Expired(reason) => Outcome::Expired(self.start_of(&reason)),
            Outcome::Busy(busy) => Outcome::Busy(Busy { reason: self.start_of(&busy.reason), ..busy }),
        };
        let actions =
            if *reply.actions == Default::default() { reply.actions } else { self.mask_within(&reply.actions) };
        let mut recording = reply.recording;
        if let Some(Recording { output, exchanges, .. }) = recording.as_deref_mut() {
            for value in exchanges.iter_mut().flat_map(|it| [&mut it.request, &mut it.response]).chain([output]) {
                *value = self.mask_json(value);
            }
            exchanges.iter_mut().for_each(|exchange| exchange.model = self.mask(&exchange.model));
        }
        Reply { outcome, actions, recording, ..reply }
    }

    /// A value that masking leaves unreadable is dropped, rather than let a secret through.
    fn mask_within<T: serde::Serialize + serde::de::DeserializeOwned + Default>(&self, value: &T) -> T {
        self.mask_json(&Json::of(value)).read().unwrap_or_default()
    }

    /// Takes from a text that may go on as much as can be masked now. What is left may be the start of a secret.
    pub fn mask_start(&self, text: &mut String) -> String {
        let longest = self.spellings.first().map_or(0, String::len);
        let may_begin =
            |at: &usize| self.spellings.iter().any(|it| it.len() > text.len() - at && it.starts_with(&text[*at..]));
        let tail = (text.len().saturating_sub(longest)..text.len()).filter(|at| text.is_char_boundary(*at));
        let mut cut = tail.into_iter().find(may_begin).unwrap_or(text.len());
        // A whole secret may end in the start of another.
        let straddles = |at: usize, cut: usize| {
            text.get(at..)
                .is_some_and(|rest| self.spellings.iter().any(|it| at + it.len() > cut && rest.starts_with(it)))
        };
        while let Some(earlier) = (cut.saturating_sub(longest)..cut).find(|at| cut < text.len() && straddles(*at, cut))
        {
            cut = earlier;
        }
        self.mask(text.drain(..cut).as_str())
    }

    pub fn mask(&self, text: &str) -> String {
        self.spellings.iter().fold(text.to_owned(), |text, secret| text.replace(secret, MASK))
    }

    pub fn mask_json(&self, value: &Json) -> Json {
        match value {
            _ if self.spellings.is_empty() => value.clone(),
            Json::List(items) => items.iter().map(|item| self.mask_json(item)).collect(),
            Json::Object(entries) => {
                entries.iter().map(|(key, value)| (self.mask(key), self.mask_json(value))).collect::<Object>().into()
            }
            Json::Text(text) => self.mask(text).into(),
            Json::Number(number) if self.spellings.contains(&number.to_string()) => MASK.into(),
            other => other.clone(),
        }
    }

    // Text is masked before it is cut, since a cut could leave most of a secret unrecognised.

    fn start_of(&self, text: &str) -> String {
        let text = one_line(&self.mask(text));
        let kept = &text[..text.floor_char_boundary(REASON_BYTES_MAX)];
        if kept.len() < text.len() { format!("{kept}…") } else { text }
    }

    pub(crate) fn end_of(&self, text: &str) -> String {
        let text = one_line(&self.mask(text));
        let kept = &text[text.ceil_char_boundary(text.len().saturating_sub(REASON_BYTES_MAX * 3 / 4))..];
        if kept.len() < text.len() { format!("…{kept}") } else { text }
    }
}

/// How it reads within longer base64, as in a `Basic` header: once for each of the three places where it can begin, and
/// without the characters at each end that it shares with its neighbours.
fn base64_spellings(secret: &str) -> impl Iterator<Item = String> {
    let spelling = |offset: usize| {
        let encoded = BASE64_STANDARD_NO_PAD.encode(" ".repeat(offset) + secret);
        encoded[(offset * 8).div_ceil(6)..(offset + secret.len()) * 8 / 6].to_owned()
    };
    (0..3).map(spelling).filter(|spelling| spelling.len() >= MASKED_BASE64_MIN)
}

/// Also drops control characters, which a terminal would obey.
fn one_line(text: &str) -> String {
    text.split(|c: char| c.is_whitespace() || c.is_control())
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join(" ")
}

impl Secrets {
    /// Renders a setting that belongs to no attempt.
    pub fn fixed_setting(&self, text: &TextTemplate, scope: Scope) -> Result<String, String> {
        self.setting(text, &Json::Null, scope, |_| String::new())
    }

    /// Renders a connection setting, the only place where `$secret` exists. `encode` is given each value that came
    /// from the case.
    fn setting(
        &self,
        text: &TextTemplate,
        data: &Json,
        scope: Scope,
        encode: fn(&str) -> String,
    ) -> Result<String, String> {
        let mut secrets = Json::Null;
        for path in text.expressions().flat_map(|jq| jq.reads_of("$secret")) {
            secrets = secrets.merged(&Json::from(self.read(path)?).under(&path.0));
        }
        let rendered = text.render_with(data, &scope.with("$secret", secrets), |jq, value| {
            if jq.uses_input() || jq.reads_of("$input").next().is_some() {
                encode(&value.to_text())
            } else {
                value.to_text()
            }
        });
        // jq's own message would quote values, which here may be parts of a secret.
        let has_secret = text.expressions().any(|jq| jq.reads_of("$secret").next().is_some());
        rendered.map_err(|error| {
            if has_secret {
                "a setting with `$secret` in it failed".into()
            } else {
                format!("a setting failed: {error}")
            }
        })
    }
}

impl Call<'_> {
    pub(crate) fn setting(
        &self,
        text: &TextTemplate,
        data: &Json,
        encode: fn(&str) -> String,
    ) -> Result<String, Outcome> {
        self.secrets.setting(text, data, self.scope.clone().with("$input", self.input.clone()), encode).map_err(failed)
    }

    /// Renders a setting that no case data may reach.
    pub(crate) fn fixed_setting(&self, text: &TextTemplate) -> Result<String, Outcome> {
        self.setting(text, &Json::Null, |_| String::new())
    }
}
