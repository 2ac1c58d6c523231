//! The settings of an agent that is a language model.

use casehive_expr::{Jq, Template, TextTemplate};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Tokens, ToolEntry};

/// A language model.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LanguageModel {
    pub system_prompt: Option<TextTemplate>,
    /// Text with `${ jq }` on the input. Default: the input as JSON.
    pub user_message_template: Option<TextTemplate>,
    /// jq on the input, giving a chat: a list of `{role: user or assistant, content}`.
    #[schemars(extend("x-added" = true))]
    pub messages: Option<Jq>,
    /// jq on the input, giving images and PDFs: a list of `{url}` or `{base64, mediaType}`.
    #[schemars(extend("x-added" = true))]
    pub attachments: Option<Jq>,
    /// What it may call. Each call is a task of its own.
    #[serde(default)]
    #[schemars(extend("x-added" = true))]
    pub tools: Vec<ToolEntry>,
    /// The most turns that it has for one task. In the last it must answer. Default: 20.
    #[schemars(range(min = 1), extend("x-added" = true))]
    pub rounds: Option<u32>,
    /// How many of the most similar inputs that have been corrected, or scored as right, it is shown with their answers.
    #[schemars(range(max = 32), extend("x-added" = true))]
    pub examples: Option<u32>,
    /// Sends its text to the case's stream as it comes.
    #[serde(default)]
    #[schemars(extend("x-added" = true))]
    pub stream: bool,
    /// jq on the capability's input.
    #[schemars(extend("x-aliases" = ["inputSchema"]))]
    pub input_projection: Option<Jq>,
    /// jq on the model's answer.
    #[schemars(extend("x-aliases" = ["outputSchema"]))]
    pub output_projection: Option<Jq>,
    /// One provider.
    #[serde(default)]
    pub model: Providers,
    pub price: Option<Price>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Providers {
    /// OpenAI, or with `baseUrl` any server that is compatible.
    pub openai: Option<ModelSettings>,
    /// `baseUrl` is the resource's endpoint, and `modelName` the deployment.
    #[schemars(extend("x-added" = true))]
    pub azure_openai: Option<ModelSettings>,
    pub anthropic: Option<ModelSettings>,
    pub ollama: Option<ModelSettings>,
    pub mistral_ai: Option<ModelSettings>,
    pub google_ai_gemini: Option<ModelSettings>,
    pub price: Option<Price>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Provider {
    OpenAi,
    Azure,
    Anthropic,
    Ollama,
    Mistral,
    Gemini,
}

impl Provider {
    /// Its key under `model`.
    pub fn key(self) -> &'static str {
        match self {
            Self::OpenAi => "openai",
            Self::Azure => "azureOpenai",
            Self::Anthropic => "anthropic",
            Self::Ollama => "ollama",
            Self::Mistral => "mistralAi",
            Self::Gemini => "googleAiGemini",
        }
    }

    pub fn has_responses_api(self) -> bool {
        matches!(self, Self::OpenAi | Self::Azure)
    }
}

impl LanguageModel {
    pub fn provider(&self) -> Option<(Provider, &ModelSettings)> {
        self.providers().next()
    }

    pub(crate) fn providers(&self) -> impl Iterator<Item = (Provider, &ModelSettings)> {
        let all = [
            (Provider::OpenAi, &self.model.openai),
            (Provider::Azure, &self.model.azure_openai),
            (Provider::Anthropic, &self.model.anthropic),
            (Provider::Ollama, &self.model.ollama),
            (Provider::Mistral, &self.model.mistral_ai),
            (Provider::Gemini, &self.model.google_ai_gemini),
        ];
        all.into_iter().filter_map(|(provider, settings)| Some((provider, settings.as_ref()?)))
    }

    pub fn price(&self) -> Option<Price> {
        self.price.or(self.model.price).or_else(|| self.provider()?.1.price)
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ModelSettings {
    pub model_name: TextTemplate,
    /// Such as `${ $secret.openai.apiKey }`.
    #[schemars(extend("x-variables" = ["$secret"]))]
    pub api_key: Option<TextTemplate>,
    #[schemars(extend("x-variables" = ["$secret"]))]
    pub base_url: Option<TextTemplate>,
    /// OpenAI only.
    #[schemars(extend("x-variables" = ["$secret"]))]
    pub organization_id: Option<TextTemplate>,
    pub temperature: Option<Quantity>,
    pub max_tokens: Option<Quantity>,
    pub top_p: Option<Quantity>,
    /// Anthropic and Gemini only.
    pub top_k: Option<Quantity>,
    /// How hard the model thinks, in its provider's word, such as `low` or `high`.
    pub reasoning_effort: Option<TextTemplate>,
    /// OpenAI and Azure only. Default: `chat`.
    pub api: Option<Api>,
    /// Azure only, for a resource that lacks the `v1` API.
    #[schemars(extend("x-added" = true))]
    pub api_version: Option<TextTemplate>,
    /// How far the server is asked to hold the model to the schema. Default: `schema`.
    pub response_format: Option<ResponseFormat>,
    /// Ollama only. Default: enough for the prompt.
    #[schemars(range(min = 1))]
    pub context_tokens: Option<u32>,
    /// Sent with each request, in place of any of the same name.
    #[serde(default)]
    #[schemars(extend("x-added" = true, "x-variables" = ["$secret"]))]
    pub headers: IndexMap<String, TextTemplate>,
    /// Merged into each request's body. A null takes a key out.
    #[schemars(extend("x-added" = true, "type" = "object"))]
    pub extra: Option<Template>,
    pub price: Option<Price>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Api {
    #[default]
    Chat,
    Responses,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("enum" = ["schema", "json", "none", "jsonSchema", "jsonObject", "text"]))]
pub enum ResponseFormat {
    #[default]
    #[serde(alias = "jsonSchema")]
    Schema,
    #[serde(alias = "jsonObject")]
    Json,
    #[serde(alias = "text")]
    None,
}

/// A number, or jq that gives one.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Quantity {
    Fixed(f64),
    Computed(Jq),
}

/// What a million tokens cost.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Price {
    #[schemars(range(min = 0))]
    pub input: f64,
    /// Of the input that the provider had cached. Default: as `input`.
    #[schemars(range(min = 0), extend("x-added" = true))]
    pub cached_input: Option<f64>,
    #[schemars(range(min = 0))]
    pub output: f64,
}

impl Price {
    /// `cached` are among the input.
    pub fn of(self, tokens: Tokens, cached: u64) -> f64 {
        let input =
            (tokens.input - cached) as f64 * self.input + cached as f64 * self.cached_input.unwrap_or(self.input);
        (input + tokens.output as f64 * self.output) / 1e6
    }
}
