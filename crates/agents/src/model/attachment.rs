//! Images and PDFs. casehive passes them on, and never fetches one.

use base64::prelude::{BASE64_STANDARD, Engine};
use casehive_expr::{Json, Object};
use casehive_spec::{Api, Provider};

const PDF: &str = "application/pdf";

/// The images that every provider takes, by the endings of their names.
const IMAGES: [(&str, &str); 5] =
    [("png", "image/png"), ("jpg", "image/jpeg"), ("jpeg", "image/jpeg"), ("gif", "image/gif"), ("webp", "image/webp")];

/// Anything shorter could be the end of an ordinary text.
const RECOGNISED_BYTES_MIN: usize = 16;

#[derive(Clone)]
pub(super) struct Attachment {
    /// Its own, or else its place.
    pub name: String,
    pub media_type: String,
    pub source: Source,
    /// The text that the case holds it as.
    given: Json,
}

#[derive(Clone)]
pub(super) enum Source {
    Url(String),
    Base64(String),
}

impl Attachment {
    /// Of a list, of one by itself, or of null. `before` is how many the prompt has already.
    pub fn all(value: &Json, before: usize) -> Result<Vec<Self>, String> {
        let items = if value.as_list().is_some() { value.items() } else { std::slice::from_ref(value) };
        let read = |(number, item): (usize, &Json)| {
            let name = item["name"].as_str().map_or_else(|| format!("attachment {number}"), str::to_owned);
            Self::read(item, name.clone()).map_err(|why| format!("`{name}` {why}"))
        };
        (before + 1..).zip(items.iter().filter(|item| !item.is_null())).map(read).collect()
    }

    /// `uri` is what the files of MCP and A2A agents have.
    fn read(item: &Json, name: String) -> Result<Self, String> {
        let given = item["base64"].or(&item["url"]).or(&item["uri"]).clone();
        let text = given.as_str().ok_or("is neither `{url}` nor `{base64, mediaType}`")?;
        let stated = item["mediaType"].as_str();
        let (media_type, source) = match text.strip_prefix("data:").and_then(|rest| rest.split_once(";base64,")) {
            Some((media_type, base64)) => (media_type, Source::inline(base64)?),
            None if !item["base64"].is_null() => (stated.ok_or("has no `mediaType`")?, Source::inline(text)?),
            None => {
                let url = reqwest::Url::parse(text).ok().filter(|url| url.has_host());
                let path = url.ok_or("has a `url` that no provider could fetch")?.path().to_lowercase();
                let mut known = IMAGES.into_iter().chain([("pdf", PDF)]);
                let guess = known.find(|(ending, _)| path.rsplit('.').next() == Some(ending));
                (stated.unwrap_or(guess.map_or("image/jpeg", |(_, media_type)| media_type)), Source::Url(text.into()))
            }
        };
        let media_type =
            media_type.split(';').next().unwrap_or_default().trim().to_lowercase().replace("/jpg", "/jpeg");
        Ok(Self { name, media_type, source, given: given.clone() })
    }

    pub fn is_pdf(&self) -> bool {
        self.media_type == PDF
    }

    /// Its own, or a `data:` URL.
    pub fn url(&self) -> String {
        match &self.source {
            Source::Url(url) => url.clone(),
            Source::Base64(base64) => format!("data:{};base64,{base64}", self.media_type),
        }
    }

    /// OpenAI wants one, and with the ending.
    pub fn file_name(&self) -> String {
        format!("{}.pdf", self.name.trim_end_matches(".pdf"))
    }

    pub fn must_suit(&self, provider: Provider, api: Api) -> Result<(), String> {
        let is_image = IMAGES.iter().any(|(_, media_type)| *media_type == self.media_type)
            || (provider == Provider::Gemini && self.media_type.starts_with("image/"));
        let is_url = matches!(self.source, Source::Url(_));
        let why = match provider {
            _ if !is_image && !self.is_pdf() => "only PNG, JPEG, GIF, WebP and PDF",
            Provider::Ollama if self.is_pdf() => "no PDF",
            Provider::Ollama if is_url => "an image only as `base64`",
            Provider::OpenAi | Provider::Azure if self.is_pdf() && is_url && api == Api::Chat => {
                "a PDF only as `base64`, unless `api` is `responses`"
            }
            _ => return Ok(()),
        };
        Err(format!("{} cannot take `{}` ({}): it takes {why}", provider.key(), self.name, self.media_type))
    }

    fn is_in(&self, text: &str) -> bool {
        let Source::Base64(base64) = &self.source else { return false };
        base64.len() >= RECOGNISED_BYTES_MIN && (text.ends_with(base64) || self.given.as_str() == Some(text))
    }
}

impl Source {
    /// The `base64` command breaks its lines, which providers refuse.
    fn inline(base64: &str) -> Result<Self, String> {
        let base64: String = base64.split_ascii_whitespace().collect();
        match BASE64_STANDARD.decode(&base64) {
            Ok(bytes) if bytes.is_empty() => Err("is empty".into()),
            Ok(_) => Ok(Self::Base64(base64)),
            Err(error) => Err(format!("is not base64: {error}")),
        }
    }
}

/// A value with each attachment's name in place of its content.
pub(super) fn named_only(value: &Json, attachments: &[&Attachment]) -> Json {
    match value {
        _ if attachments.is_empty() => value.clone(),
        Json::List(items) => items.iter().map(|item| named_only(item, attachments)).collect(),
        Json::Object(entries) => {
            entries.iter().map(|(key, value)| (key.clone(), named_only(value, attachments))).collect::<Object>().into()
        }
        Json::Text(text) if let Some(found) = attachments.iter().find(|it| it.is_in(text)) => {
            format!("[{}, {}]", found.name, found.media_type).into()
        }
        other => other.clone(),
    }
}
