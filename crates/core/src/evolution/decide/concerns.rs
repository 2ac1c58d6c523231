//! From sources to concerns, and from those that agree to a proposal.

use std::collections::BTreeMap;

use casehive_expr::{Json, Object};
use casehive_spec::{Category, DefinitionId, Name, areas, categories, sources};
use serde_json::json;

use super::Decider;
use crate::evolution::obstacle::{Obstacle, TARGET_BYTES_MAX};
use crate::evolution::state::Purpose;
use crate::evolution::{Claim, Concern, Event, Hearing, Kind, Passage, Suspect};
use crate::health::Cause;
use crate::{CaseResult, ENGINE, Time};

/// Fewer setbacks than this are no pattern.
const SETBACKS_MIN: u64 = 3;

const DETAIL_BYTES_MAX: usize = 2000;
const CLAIMS_MAX: usize = 100;

/// The built-in category that mends what an agent does wrong.
pub fn category_of(cause: Cause) -> Option<&'static str> {
    match cause {
        Cause::Expired => Some(categories::TIMEOUT),
        Cause::Error => Some(categories::RETRY),
        Cause::Unaccepted => Some(categories::PROMPT),
        Cause::Declined | Cause::Slow | Cause::Overstepped => None,
    }
}

impl Decider<'_, '_> {
    pub(super) fn category(&self, name: &str) -> Result<Category, Obstacle> {
        let known = || self.settings.category_names().collect::<Vec<_>>().join(", ");
        self.settings.category(name).ok_or_else(|| Obstacle::UnknownCategory { name: name.into(), known: known() })
    }

    /// A source has one concern about each category and target, however often it raises that.
    pub(super) fn raise(&mut self, source: Name, mut claim: Claim) -> Result<(), Obstacle> {
        let category = self.category(&claim.category)?;
        if category.prepare.is_none() {
            claim.target = self.world.files.target(&claim.target)?;
        } else if !(1..=TARGET_BYTES_MAX).contains(&claim.target.len()) || claim.target.contains(char::is_control) {
            return Err(Obstacle::BadTarget);
        }
        self.must_know_area(claim.area.get_or_insert_with(|| category.area()))?;
        claim.detail.truncate(claim.detail.floor_char_boundary(DETAIL_BYTES_MAX));
        let now = self.state.now;
        let is_fresh =
            |it: &Concern| it.source == source && it.claim == claim && it.strength(self.settings, now) > 0.75;
        if !self.state.concerns.iter().any(is_fresh) {
            self.record(Event::ConcernRaised(Concern { source, claim, raised_at: now }));
        }
        Ok(())
    }

    pub(super) fn ask_sources(&mut self) {
        for suspect in &self.facts.suspects {
            self.accuse(suspect);
            self.accuse_of_low_scores(suspect);
        }
        for (area, source) in self.settings.scheduled() {
            let is_enabled = self.world.files.project.terms(area.map_or("", |area| area)).enabled == Some(true);
            let next = self
                .state
                .runs
                .get(&source.name)
                .map(|last| source.schedule.next_after(last.timestamp()).map(Time::from));
            let is_due = next.is_none_or(|next| next.is_some_and(|next| next <= self.state.now));
            if is_enabled && is_due && self.state.system_case_of(&source.name).is_none() {
                let context = Object::default().with("input", Json::from(json!({"source": source.name, "area": area})));
                self.run(DefinitionId::one_task(&source.capability), context, Purpose::Source(source.name.clone()));
            }
        }
    }

    /// What `contracts` and `sensors` have to say of an agent.
    fn accuse(&mut self, Suspect { target, in_violation, record, setbacks, .. }: &Suspect) {
        let Some(agent) = self.world.files.targeted(target) else { return };
        let mendable = setbacks.iter().filter_map(|(cause, count)| Some((*count, *cause, category_of(*cause)?)));
        let mendable = mendable.filter(|(.., category)| *category != categories::PROMPT || agent.model.is_some());
        let Some((count, cause, category)) = mendable.max().filter(|(count, ..)| *count >= SETBACKS_MIN) else {
            return;
        };
        let (threshold, attempts) =
            (self.settings.concern_threshold, record.completed + record.failed + record.expired);
        // An area remembers for a whole window what an improvement may since have mended.
        let is_mended =
            self.state.last_tried(target).is_some() && record.completed as f64 >= threshold * attempts as f64;
        if is_mended || self.state.all().any(|it| it.is_open() && it.target == *target) {
            return;
        }
        let mut low = self
            .facts
            .health
            .areas
            .iter()
            .filter(|it| it.measures_results && it.measured().is_some_and(|it| it < threshold));
        let blaming = low
            .find(|area| area.blame.iter().any(|it| (it.agent.as_ref(), it.cause) == (Some(&agent.id), Some(cause))));
        let (name, cause) = (&agent.name, format!("`{}` ({count} of {attempts} attempts)", Json::of(&cause).to_text()));
        let by_contracts =
            in_violation.then(|| (sources::CONTRACTS, None, format!("{name} is in violation, mostly as {cause}")));
        let by_sensors = blaming.map(|it| {
            (
                sources::SENSORS,
                Some(it.id.clone()),
                format!("{} is under {threshold}, and blames {name} for {cause}", it.id),
            )
        });
        self.raise_declared(category, target, by_contracts.into_iter().chain(by_sensors));
    }

    /// What `feedback` and `sensors` have to say of a model. Examples come first, since they need no other model.
    fn accuse_of_low_scores(&mut self, suspect: &Suspect) {
        let (target, threshold) = (&suspect.target, self.settings.concern_threshold);
        let Some(mean) = suspect.low_score(&self.world.files.project) else { return };
        let Ok(in_force) = self.in_force() else { return };
        let Some(agent) = in_force.targeted(target).filter(|agent| agent.model.is_some()) else { return };
        if self.state.all().any(|it| it.is_open() && it.target == *target) {
            return;
        }
        let is_free =
            |name| self.gates().hindrance(&self.settings.category(name).unwrap_or_default(), target).is_none();
        let has_examples = self.facts.lessons.get(target).into_iter().flatten().any(|it| !it.right.is_null());
        let lacks_examples = agent.can_take_examples() && agent.model.as_ref().is_some_and(|it| it.examples.is_none());
        let category =
            match has_examples && lacks_examples && (is_free(categories::EXAMPLES) || !is_free(categories::PROMPT)) {
                true => categories::EXAMPLES,
                false => categories::PROMPT,
            };
        let (name, area) = (&agent.name, Some(Name::from(areas::QUALITY)));
        let by_feedback = (
            sources::FEEDBACK,
            area.clone(),
            format!("{name} has a mean of {mean:.2} over {:.0} scores", suspect.scores.0),
        );
        let is_low = self.facts.health.area(areas::QUALITY).is_some_and(|it| it.score < threshold);
        let by_sensors =
            is_low.then(|| (sources::SENSORS, area, format!("quality is under {threshold}, and blames {name}")));
        self.raise_declared(category, target, [by_feedback].into_iter().chain(by_sensors));
    }

    /// Each concern is a source, an area and a detail.
    fn raise_declared(
        &mut self,
        category: &str,
        target: &Name,
        concerns: impl Iterator<Item = (&'static str, Option<Name>, String)>,
    ) {
        let terms = self.world.files.project.terms(&self.settings.category(category).unwrap_or_default().area());
        for (source, area, detail) in concerns.filter(|it| terms.source_names().contains(&Name::from(it.0))) {
            self.raise(source.into(), Claim { category: category.into(), target: target.clone(), area, detail }).ok();
        }
    }

    /// Takes in what a source's case ended with.
    pub(super) fn hear(&mut self, source: &Name, result: CaseResult) {
        let claims = result.map_err(Obstacle::CaseFailed).and_then(|context| {
            let listed = context["output"].as_list().or(context["output"]["concerns"].as_list()).cloned();
            listed.ok_or_else(|| Obstacle::NoConcerns(context["output"].clone()))
        });
        let raise = |claim: &Json| self.raise(source.clone(), claim.read()?);
        let outcomes = claims.map(|claims| claims.iter().take(CLAIMS_MAX).map(raise).collect::<Vec<_>>());
        if let Err(obstacle) = outcomes.and_then(|all| all.into_iter().collect::<Result<(), _>>()) {
            self.record(Event::SourceFailed { source: source.clone(), reason: obstacle.to_string() });
        }
    }

    /// Gives a hearing for each set of concerns that did not become a proposal.
    pub(super) fn form_proposals(&mut self) -> Vec<Hearing> {
        let mut subjects: BTreeMap<_, Vec<Concern>> = BTreeMap::new();
        for concern in self.state.concerns(self.settings, self.state.now) {
            subjects
                .entry((concern.claim.category.clone(), concern.claim.target.clone()))
                .or_default()
                .push(concern.clone());
        }
        let mut hearings = Vec::new();
        for ((name, target), concerns) in subjects {
            let Some(category) = self.settings.category(&name) else { continue };
            let gates = self.gates().on_concerns(&category, &target, &concerns);
            if gates.iter().any(|ruling| ruling.decision != Passage::Pass) {
                hearings.push(Hearing { improvement: None, category: Some(name), target, gates });
                continue;
            }
            self.record(Event::ImprovementProposed {
                improvement: self.next_id(),
                kind: if category.prepare.is_some() { Kind::Code } else { Kind::Patch },
                category: Some(name),
                area: category.area(),
                target,
                by: ENGINE.into(),
                concerns,
                trial: Default::default(),
            });
        }
        hearings
    }
}
