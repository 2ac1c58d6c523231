//! `evolution:` in casehive.yaml.

use casehive_expr::Jq;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Interval, Level, Name, Schedule, Terms, areas};

/// The sources that need no agent and no token.
pub mod sources {
    pub const CONTRACTS: &str = "contracts";
    pub const SENSORS: &str = "sensors";
    pub const FEEDBACK: &str = "feedback";
    pub const RESEARCH: &str = "research";
    /// The capability that `research` asks for documents, besides reading its folder.
    pub const RESEARCH_SEARCH: &str = "research-search";
    /// The one that it asks what each document says, in place of matching words.
    pub const RESEARCH_SCREEN: &str = "research-screen";
}

/// The built-in categories.
pub mod categories {
    pub const TIMEOUT: &str = "timeout";
    pub const RETRY: &str = "retry";
    pub const PROMPT: &str = "prompt";

    pub const EXAMPLES: &str = "examples";
    pub const ALL: [&str; 4] = [TIMEOUT, RETRY, PROMPT, EXAMPLES];
    /// The capability that `prompt` hands an agent's failures to.
    pub const REVISE_PROMPT: &str = "revise-prompt";
}

/// How far the project changes itself, and how.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct EvolutionSettings {
    #[serde(flatten)]
    pub terms: Terms,
    /// The terms again, for one area.
    pub areas: IndexMap<Name, Terms>,
    /// The time between two ticks of a server. Default: 1m.
    pub interval: Interval,
    /// `sensors` raises a concern about an area that scores under this. Default: 0.85.
    #[schemars(range(min = 0, max = 1))]
    pub concern_threshold: f64,
    /// A concern loses half its strength in this time, and lapses in twice that. Default: 24h.
    pub concern_half_life: Interval,
    /// A sure fall of this much between two windows opens the breaker. Default: 0.15.
    #[schemars(range(min = 0, max = 1))]
    pub max_fall: f64,
    /// How long health must hold before an open breaker lets one improvement through. Default: 2h.
    #[schemars(extend("x-zero" = true))]
    pub recovery: Interval,
    /// Improvements on trial at once. Default: 3.
    pub max_concurrent: usize,
    /// Improvements started in any 24 hours. Default: 10.
    pub max_per_day: usize,
    /// The least time between two starts. Default: 30m.
    #[schemars(extend("x-zero" = true))]
    pub cooldown: Interval,
    /// This many failures, reverts or refusals in a row pause a category. Default: 3.
    #[schemars(range(min = 1))]
    pub pause_after: u32,
    /// Its first pause, which doubles each time; and how long what came to nothing is not proposed again. Default: 6h.
    pub pause: Interval,
    /// An approval that is not given in this time is a refusal. Default: 3d.
    pub approval_timeout: Interval,
    /// How long a proposer, or a `prepare`, `land` or `revert` case, may take. Default: 1h.
    pub case_timeout: Interval,
    /// Globs that no code improvement may touch, besides casehive.yaml and the store.
    pub denied_paths: Vec<String>,
    pub trial: TrialSettings,
    /// Kinds of improvement of your own, or settings for the built-in ones.
    pub categories: Vec<Category>,
    /// The documents that `improve research` reads, relative to the project. Default: `research`.
    pub research_folder: String,
}

impl Default for EvolutionSettings {
    fn default() -> Self {
        let hours = |hours: u64| Interval::seconds(hours * 3600);
        Self {
            terms: Terms::default(),
            areas: IndexMap::new(),
            interval: Interval::seconds(60),
            concern_threshold: 0.85,
            concern_half_life: hours(24),
            max_fall: 0.15,
            recovery: hours(2),
            max_concurrent: 3,
            max_per_day: 10,
            cooldown: Interval::seconds(1800),
            pause_after: 3,
            pause: hours(6),
            approval_timeout: hours(72),
            case_timeout: hours(1),
            denied_paths: Vec::new(),
            trial: TrialSettings::default(),
            categories: Vec::new(),
            research_folder: "research".into(),
        }
    }
}

impl EvolutionSettings {
    pub fn category(&self, name: &str) -> Option<Category> {
        let built_in =
            || categories::ALL.contains(&name).then(|| Category { name: name.into(), ..Category::default() });
        self.categories.iter().find(|category| &*category.name == name).cloned().or_else(built_in)
    }

    /// Each once.
    pub fn category_names(&self) -> impl Iterator<Item = &str> {
        let own = self.categories.iter().map(|category| &*category.name);
        categories::ALL.into_iter().chain(own.filter(|name| !categories::ALL.contains(name)))
    }

    /// The sources that are agents, with the area that declares each, if one does.
    pub fn scheduled(&self) -> impl Iterator<Item = (Option<&Name>, &ScheduledSource)> {
        let all = self.areas.iter().map(|(area, terms)| (Some(area), terms)).chain([(None, &self.terms)]);
        all.flat_map(|(area, terms)| {
            let sources = terms.sources.iter().flatten();
            sources.filter_map(move |it| if let Source::Scheduled(it) = it { Some((area, it)) } else { None })
        })
    }
}

/// `contracts`, `sensors`, `feedback`, `research`, the name of a token, or an agent that is run on a schedule.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Source {
    Named(Name),
    Scheduled(ScheduledSource),
}

impl Source {
    pub fn name(&self) -> &Name {
        let (Self::Named(name) | Self::Scheduled(ScheduledSource { name, .. })) = self;
        name
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct ScheduledSource {
    pub name: Name,
    /// Whoever offers this returns `{concerns: [{category, target, detail}]}`.
    pub capability: Name,
    #[serde(flatten)]
    pub schedule: Schedule,
}

/// A kind of improvement: a patch from a `proposer`, or code that three cases `prepare`, `land` and `revert`.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Category {
    pub name: Name,
    /// The area whose level and sources it goes by. Default: `execution`, and for `examples`, `quality`.
    pub area: Option<Name>,
    /// A capability, whose agent returns `{patch}`.
    pub proposer: Option<Name>,
    /// For `prompt`: how many the reviser is asked for, of which the evaluation takes the best. Default: 1.
    #[schemars(range(min = 1, max = 8), extend("x-added" = true))]
    pub candidates: Option<usize>,
    /// A definition, whose case writes `changedPaths` and `diff`.
    pub prepare: Option<Name>,
    pub land: Option<Name>,
    pub revert: Option<Name>,
    pub max_level: Option<Level>,
    /// Besides those of `evolution`.
    #[serde(default)]
    pub denied_paths: Vec<String>,
    /// Over those of `evolution`.
    #[serde(default)]
    pub trial: TrialSettings,
}

impl Category {
    pub fn area(&self) -> Name {
        let default = if self.is_built_in(categories::EXAMPLES) { areas::QUALITY } else { areas::EXECUTION };
        self.area.clone().unwrap_or_else(|| default.into())
    }

    /// Whether it has this name, and no way of its own to make a change.
    pub fn is_built_in(&self, name: &str) -> bool {
        &*self.name == name && self.proposer.is_none() && self.prepare.is_none()
    }

    /// The definitions that it runs.
    pub fn steps(&self) -> impl Iterator<Item = &Name> {
        [&self.prepare, &self.land, &self.revert].into_iter().flatten()
    }
}

/// How a patch is tried.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct TrialSettings {
    /// The share of new cases that get the patch. Default: 0.2.
    #[schemars(range(min = 0.001, max = 0.95))]
    pub share: Option<f64>,
    /// `feedback`, or jq on the ended case. Default: the target's first attempt completed, and the case did not break.
    #[schemars(extend("x-words" = ["feedback"]))]
    pub metric: Option<Jq>,
    /// The chance of taking a patch that does nothing for a worse one; for a better one, half this. Default: 0.05.
    #[schemars(range(min = 0.0001, max = 0.5))]
    pub alpha: Option<f64>,
    /// After this many pairs of cases it is inconclusive. Default: 500.
    #[schemars(range(min = 1, max = 100_000))]
    pub max_cases: Option<u64>,
    /// And after this long. Default: 7d.
    pub max_duration: Option<Interval>,
    /// A case that has given no result this long after it reached the target has failed. Default: 1h.
    pub result_within: Option<Interval>,
    /// An operator's inconclusive patch is kept if a fall of this much is ruled out. Default: 0.05.
    #[schemars(range(min = 0, max = 1))]
    pub margin: Option<f64>,
    /// A patch to a model first runs beside the present one on up to this many scored inputs; 0 for none. Default: 100.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(max = 400), extend("x-added" = true))]
    pub evaluate_on: Option<usize>,
    /// What that may cost. Default: 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0), extend("x-added" = true))]
    pub evaluation_budget: Option<f64>,
}

impl TrialSettings {
    /// For settings that come by another way than a file, which is checked when it is read.
    pub fn check(&self) -> Result<(), crate::FirstError> {
        let project = serde_json::json!({"evolution": {"trial": self}});
        crate::Documents { project: project.into(), ..Default::default() }.checked().map(drop)
    }

    #[must_use]
    pub fn over(&self, under: &Self) -> Self {
        Self {
            share: self.share.or(under.share),
            metric: self.metric.clone().or_else(|| under.metric.clone()),
            alpha: self.alpha.or(under.alpha),
            max_cases: self.max_cases.or(under.max_cases),
            max_duration: self.max_duration.or(under.max_duration),
            result_within: self.result_within.or(under.result_within),
            margin: self.margin.or(under.margin),
            evaluate_on: self.evaluate_on.or(under.evaluate_on),
            evaluation_budget: self.evaluation_budget.or(under.evaluation_budget),
        }
    }
}
