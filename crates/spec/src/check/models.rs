use super::agents::check_url;
use crate::read::{At, Report};
use crate::{Agent, LanguageModel, Provider};

pub(super) fn check(agent: &Agent, model: &LanguageModel, at: &At, report: &mut Report) {
    let Some((provider, settings)) = model.provider() else {
        let problem = report.warning(at, format!("agent `{}` names no model, so it is unavailable", agent.name));
        return problem.help("add `model: {openai: {modelName: …}}`, or another provider");
    };
    if model.providers().count() > 1 {
        report.error(&(at / "model"), "`model` has more than one provider".into()).help("make an agent of each");
    }
    if model.examples > Some(0) && !agent.can_take_examples() {
        let message =
            "an `outputProjection` of the agent's hides what the model itself should say, so it gets no `examples`";
        report.warning(&(at / "examples"), message.into()).help("move it to the definition's capability");
    }
    let at = at / "model" / provider.key();
    match &settings.base_url {
        Some(url) => check_url(url, &(&at / "baseUrl"), report),
        None if provider == Provider::Azure => {
            let problem = report.error(&at, "`azureOpenai` needs `baseUrl`".into());
            problem.help("it is the resource's endpoint, such as https://NAME.openai.azure.com");
        }
        None => {}
    }
    let untaken = [
        ("topK", settings.top_k.is_some() && !matches!(provider, Provider::Anthropic | Provider::Gemini)),
        ("organizationId", settings.organization_id.is_some() && provider != Provider::OpenAi),
        ("api", settings.api.is_some() && !provider.has_responses_api()),
        ("apiVersion", settings.api_version.is_some() && provider != Provider::Azure),
        ("contextTokens", settings.context_tokens.is_some() && provider != Provider::Ollama),
    ];
    for (key, _) in untaken.into_iter().filter(|setting| setting.1) {
        report.warning(&(&at / key), format!("{} does not take `{key}`, so it is not sent", provider.key()));
    }
}
