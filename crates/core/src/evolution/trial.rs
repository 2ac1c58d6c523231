//! One patch's trial: the cases of both arms write to it, and it tells evolution its verdict.

use casehive_spec::{Interval, Name};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::pairing::{Arm, Outlay, Pairing};
use super::{Command, Evolution};
use crate::stats::{interval, rounded};
use crate::{CaseId, Refusal, Stream, Time, Turn};

/// Its id is its improvement's.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Trial {
    begun: Option<(TrialTerms, Time)>,
    metric: Pairing,
    /// Whether the cases broke, whatever the metric is.
    stability: Pairing,
    /// How many cases of the trial's arm have entered, and of the control's.
    entered: [u64; 2],
    verdict: Option<Verdict>,
    closed: bool,
}

/// A trial's settings, with the defaults filled in.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TrialTerms {
    pub improvement: Name,
    pub share: f64,
    /// `feedback`, jq, or null for the default.
    pub metric: Option<String>,
    pub alpha: f64,
    pub max_cases: u64,
    pub max_duration: Interval,
    pub result_within: Interval,
    pub margin: f64,
}

impl TrialTerms {
    pub(super) const FEEDBACK: &str = "feedback";

    pub fn new(improvement: Name, settings: &casehive_spec::TrialSettings) -> Self {
        Self {
            improvement,
            share: settings.share.unwrap_or(0.2),
            metric: settings.metric.as_ref().map(|jq| jq.source().into()),
            alpha: settings.alpha.unwrap_or(0.05),
            max_cases: settings.max_cases.unwrap_or(500),
            max_duration: settings.max_duration.unwrap_or(Interval::seconds(7 * 86_400)),
            result_within: settings.result_within.unwrap_or(Interval::seconds(3600)),
            margin: settings.margin.unwrap_or(0.05),
        }
    }

    pub(super) fn is_by_feedback(&self) -> bool {
        self.metric.as_deref() == Some(Self::FEEDBACK)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Verdict {
    Better,
    Worse,
    /// More of its cases broke.
    LessStable,
    Inconclusive,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "Trial")]
pub struct TrialReport {
    #[serde(flatten)]
    pub terms: TrialTerms,
    pub verdict: Option<Verdict>,
    /// How many pairs of cases have been counted.
    pub pairs: u64,
    pub trial: ArmReport,
    pub control: ArmReport,
    /// The largest fall in the metric that is not ruled out, less what is saved as a share of `worth`.
    pub fall_at_most: f64,
    /// A number of pairs, and the two arms' means by then: the trial's and the control's.
    pub curve: Vec<(u64, f64, f64)>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ArmReport {
    /// Those that have reached the target, paired or not.
    pub cases: u64,
    /// Of the metric, over the counted pairs.
    pub mean: Option<f64>,
    /// The mean cost of a task, where its capability has a `worth`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum TrialCommand {
    Begin(TrialTerms),
    Enter {
        case: CaseId,
        arm: Arm,
    },
    End {
        case: CaseId,
        score: f64,
        broke: bool,
        outlay: Option<Outlay>,
    },
    /// A case's first feedback.
    Score {
        arm: Arm,
        score: f64,
        outlay: Option<Outlay>,
    },
    Tick,
    /// Its improvement has ended some other way.
    Close,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all_fields = "camelCase")]
pub enum Event {
    #[serde(rename = "TRIAL_BEGAN")]
    Began(TrialTerms),
    #[serde(rename = "TRIAL_CASE_ENTERED")]
    Entered { case_id: CaseId, arm: Arm },
    #[serde(rename = "TRIAL_CASE_ENDED")]
    Ended {
        case_id: CaseId,
        score: f64,
        broke: bool,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        outlay: Option<Outlay>,
    },
    #[serde(rename = "TRIAL_CASE_SCORED")]
    Scored {
        arm: Arm,
        score: f64,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        outlay: Option<Outlay>,
    },
    #[serde(rename = "TRIAL_CLOSED")]
    Closed { verdict: Option<Verdict> },
}

impl TrialReport {
    pub fn figures(&self) -> String {
        let [trial, control] = [self.trial, self.control].map(|arm| arm.mean.unwrap_or_default());
        let costs = self.trial.cost.zip(self.control.cost);
        let costs = costs.map(|(trial, control)| format!(", at a cost of {trial} against {control},"));
        format!("{trial:.2} against {control:.2}{} over {} pairs of cases", costs.unwrap_or_default(), self.pairs)
    }
}

impl Trial {
    pub fn report(&self) -> Option<TrialReport> {
        let ((terms, _), Pairing { pairs, sums, curve, priced, .. }) = (self.begun.clone()?, &self.metric);
        let mean = |sum: f64, pairs: u64| rounded(sum / pairs as f64, 4);
        let [trial, control] = [0, 1].map(|arm| ArmReport {
            cases: self.entered[arm],
            mean: (*pairs > 0).then(|| mean(sums[arm], *pairs)),
            cost: (priced.pairs > 0).then(|| rounded(priced.costs[arm] / priced.pairs as f64, 6)),
        });
        // Newcombe's bound on a difference of shares. The first line is Tukey's approximation of the normal quantile.
        let z = 4.91 * ((1.0 - terms.alpha).powf(0.14) - terms.alpha.powf(0.14));
        let ([(low, _), (_, high)], [a, b]) =
            (sums.map(|sum| interval(sum, *pairs as f64, z)), sums.map(|sum| sum / (*pairs).max(1) as f64));
        let saved = priced.saved / (*pairs).max(1) as f64;
        let fall_at_most = rounded((b - a + (a - low).hypot(high - b) - saved).min(1.0), 4);
        let curve = curve
            .iter()
            .map(|(pairs, [trial, control])| (*pairs, mean(*trial, *pairs), mean(*control, *pairs)))
            .collect();
        Some(TrialReport { terms, verdict: self.verdict, pairs: *pairs, trial, control, fall_at_most, curve })
    }

    fn judge(&self, terms: &TrialTerms, began: Time, now: Time) -> Option<Verdict> {
        let (Self { metric, stability, .. }, sure, surer) = (self, 1.0 / terms.alpha, 2.0 / terms.alpha);
        let is_over = metric.pairs >= terms.max_cases || now >= began + terms.max_duration.0;
        match () {
            () if metric.peaks[1] >= sure => Some(Verdict::Worse),
            () if stability.peaks[1] >= surer => Some(Verdict::LessStable),
            // While more of its cases break, it goes on, in case that turns out to be no chance.
            () if metric.peaks[0] >= surer && (stability.losses <= stability.wins || is_over) => Some(Verdict::Better),
            () => is_over.then_some(Verdict::Inconclusive),
        }
    }

    fn open(&self) -> Option<&(TrialTerms, Time)> {
        self.begun.as_ref().filter(|_| !self.closed)
    }
}

impl Stream for Trial {
    const KIND: &'static str = "trial";
    type Command = TrialCommand;
    type Event = Event;
    type World = ();

    fn decide(turn: &mut Turn<Self>, command: TrialCommand, (): &()) -> Result<(), Refusal> {
        if let (TrialCommand::Begin(terms), None) = (&command, &turn.begun) {
            turn.record(Event::Began(terms.clone()));
        }
        let Some((terms, began)) = turn.open().cloned() else { return Ok(()) };
        match command {
            TrialCommand::Enter { case, arm } => turn.record(Event::Entered { case_id: case, arm }),
            TrialCommand::End { case, score, broke, outlay } if turn.stability.awaited().any(|(it, _)| *it == case) => {
                turn.record(Event::Ended { case_id: case, score, broke, outlay })
            }
            TrialCommand::Score { arm, score, outlay } => turn.record(Event::Scored { arm, score, outlay }),
            TrialCommand::Tick => {
                let late = turn.stability.awaited().filter(|(_, at)| *at + terms.result_within.0 <= turn.now);
                for case_id in late.map(|(case, _)| case.clone()).collect::<Vec<_>>() {
                    turn.record(Event::Ended { case_id, score: 0.0, broke: false, outlay: None });
                }
            }
            TrialCommand::Close => {
                turn.record(Event::Closed { verdict: None });
                return Ok(());
            }
            TrialCommand::Begin(_) | TrialCommand::End { .. } => {}
        }
        if let verdict @ Some(_) = turn.judge(&terms, began, turn.now) {
            turn.record(Event::Closed { verdict });
            turn.report()
                .into_iter()
                .for_each(|report| turn.send::<Evolution>(Evolution::ID, &Command::Judged(Box::new(report))));
        }
        Ok(())
    }

    fn apply(&mut self, event: &Event, at: Time) {
        match event {
            Event::Began(terms) => self.begun = Some((terms.clone(), at)),
            Event::Entered { case_id, arm } => {
                self.entered[*arm as usize] += 1;
                self.stability.enter(case_id.clone(), *arm, at);
                if self.begun.as_ref().is_some_and(|(terms, _)| !terms.is_by_feedback()) {
                    self.metric.enter(case_id.clone(), *arm, at);
                }
            }
            Event::Ended { case_id, score, broke, outlay } => {
                self.metric.score(case_id, *score, *outlay);
                self.stability.score(case_id, f64::from(!broke), None);
            }
            // Most cases are never scored, so one enters when it is. Both arms began together, and so wait alike.
            Event::Scored { arm, score, outlay } => self.metric.enter_scored(*arm, at, *score, *outlay),
            Event::Closed { verdict } => (self.verdict, self.closed) = (*verdict, true),
        }
    }

    fn tick() -> Option<TrialCommand> {
        Some(TrialCommand::Tick)
    }

    fn wake_at(&self) -> Option<Time> {
        let (terms, began) = self.open()?;
        self.stability.awaited().map(|(_, at)| at + terms.result_within.0).chain([*began + terms.max_duration.0]).min()
    }
}
