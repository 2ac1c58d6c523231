//! Takes one row through a test.

use std::collections::HashMap;

use anyhow::{Context, Result, anyhow, bail, ensure};
use casehive_api::{
    CancelCase, ExplainCase, GetCase, GiveFeedback, ListInbox, Problem, PublishEvent, ResolveInbox, SignalCase,
    StartCase,
};
use casehive_core::case::{CaseView, Status};
use casehive_expr::{Jq, Json, Object, Scope, Template, TextTemplate};
use casehive_spec::{Name, Target, Test, TestContext, TestStep};

use super::report::RowResult;
use super::stage::Stage;
use super::suite::Row;

struct Script<'a> {
    stage: &'a Stage,
    test: &'a Test,
    row: &'a Json,
    scope: Scope,
    key: String,
    id: String,
}

pub async fn play(stage: &Stage, test: &Test, row: &Row, learns: bool) -> RowResult {
    let script = Script::new(stage, test, row);
    let played = script.play().await;
    let scene = stage.understudy.take_notes(&script.id);
    let mut result =
        RowResult { row: row.number, value: row.value.clone(), millis: scene.millis, ..RowResult::default() };
    match scene.fault.map_or(played, |fault| Err(anyhow!(fault))) {
        Ok((case, score)) => {
            (result.score, result.cost, result.context) = (score, case.summary.usage.cost, case.context)
        }
        Err(error) => result.error = Some(format!("{error:#}")),
    }
    if result.score < 1.0 {
        result.why = stage.client.call(ExplainCase { id: script.id.clone(), brief: false }).await.ok();
    }
    if learns && result.error.is_none() {
        result.error = script.give_feedback(result.score).await.err().map(|error| format!("{error:#}"));
    }
    script.close().await;
    result
}

/// Has the row's right answers given, and scored as right. What goes wrong in that will show when the row is played.
pub async fn teach(stage: &Stage, test: &Test, row: &Row) {
    let script = Script::new(stage, test, row);
    let taught = async {
        let current = stage.session.tenant.current();
        let definition = current.files.find(&test.case, None, None)?;
        let given = script.corrections()?.into_iter().filter_map(|(binding, output)| {
            match definition.binding(binding)?.target()? {
                Target::Capability(capability) => Some((capability.clone(), output)),
                _ => None,
            }
        });
        script.start(given.collect()).await?;
        script.give_feedback(1.0).await
    };
    taught.await.ok();
    script.close().await;
    stage.understudy.take_notes(&script.id);
}

impl<'a> Script<'a> {
    fn new(stage: &'a Stage, test: &'a Test, Row { value: row, .. }: &'a Row) -> Self {
        let (session, key) = (&stage.session, stage.session.engine.new_id());
        let files = session.tenant.current().files.clone();
        let scope = files.find(&test.case, None, None).map_or_else(|_| files.project_scope(), |it| files.scope(it));
        Self {
            stage,
            test,
            row,
            scope: scope.with("$row", row.clone()),
            id: session.case_id_under(&key).to_string(),
            key,
        }
    }

    async fn play(&self) -> Result<(CaseView, f64)> {
        let mut case = self.start(HashMap::new()).await?;
        for (number, step) in (1..).zip(&self.test.steps) {
            self.stage.session.engine.quiet().await;
            self.take(step, &Json::of(&case)).await.with_context(|| format!("step {number}"))?;
            self.stage.session.engine.quiet().await;
            case = self.stage.settle(&self.id).await?;
        }
        let score = match &self.test.expect {
            Some(expect) => self.score(expect, &Json::of(&case))?,
            None => f64::from(case.summary.status == Status::Completed),
        };
        Ok((case, score))
    }

    async fn start(&self, given: HashMap<Name, Json>) -> Result<CaseView> {
        let context = match &self.test.context {
            None => self.row.clone(),
            Some(TestContext::Computed(jq)) => jq.run(self.row, &self.scope).context("`context` failed")?,
            Some(TestContext::Written(entries)) => {
                let rendered = entries.iter().map(|(key, value)| Ok((&**key, value.render(self.row, &self.scope)?)));
                rendered.collect::<Result<Object>>().context("`context` failed")?.into()
            }
        };
        let start = StartCase {
            name: self.test.case.to_string(),
            context: object(&context).context("`context` will not do")?,
            idempotency_key: Some(self.key.clone()),
            ..StartCase::default()
        };
        self.stage.understudy.begin(&self.id, self.row.clone(), given);
        let started = self.stage.client.call(start).await?;
        ensure!(!started.reused, "the open case {} has its key", started.case.summary.id.short());
        self.stage.settle(&self.id).await
    }

    async fn take(&self, step: &TestStep, case: &Json) -> Result<()> {
        let (Stage { client, session, .. }, id) = (self.stage, self.id.clone());
        let value = |template: Option<&Template>| template.map_or(Ok(Json::Null), |it| it.render(case, &self.scope));
        let text =
            |template: &Option<TextTemplate>| template.as_ref().map(|it| it.render(case, &self.scope)).transpose();
        if let Some(interval) = step.wait {
            self.stage.wait(interval.0).await?;
        } else if let Some(answer) = &step.answer {
            let entries =
                client.list(usize::MAX, |after, limit| ListInbox { case_id: None, limit, after }).await?.items;
            let mut own = Vec::new();
            for entry in entries.into_iter().filter(|it| answer.binding.is_none() || it.binding == answer.binding) {
                own.extend(self.is_in_family(entry.case_id.as_deref()).await?.then_some(entry));
            }
            let entry = own.into_iter().min_by_key(|it| it.question.opened_at).context("nobody is being asked that")?;
            let (outcome, data) = (text(&answer.outcome)?, object(&value(answer.data.as_ref())?)?);
            client.call(ResolveInbox { id: entry.id, outcome, data: Some(data), ..ResolveInbox::default() }).await?;
        } else if let Some(signal) = &step.signal {
            let (path, value) = (signal.path.clone(), value(Some(&signal.value))?);
            client.call(SignalCase { id, path, value, append: false, wait: None }).await?;
        } else if let Some(event) = &step.event {
            let mut rest = Object::default().with("data", value(event.data.as_ref())?);
            rest.extend(text(&event.subject)?.map(|subject| ("subject", subject)));
            let (id, source) = (session.engine.new_id(), event.source.clone().unwrap_or("test".into()));
            client.call(PublishEvent { specversion: "1.0".into(), id, source, kind: event.kind.clone(), rest }).await?;
        } else if let Some(expect) = &step.expect {
            ensure!(self.score(expect, case)? == 1.0, "`{}` does not hold", expect.source());
        } else {
            client.call(CancelCase { id, reason: step.cancel.clone() }).await?;
        }
        Ok(())
    }

    /// In the project's own store, other cases ask too.
    async fn is_in_family(&self, case: Option<&str>) -> Result<bool> {
        let mut next = case.map(str::to_owned);
        while let Some(id) = next.take_if(|id| *id != self.id) {
            next = self.stage.client.call(GetCase { id, wait: None }).await?.summary.parent_id.map(|id| id.to_string());
        }
        Ok(next.is_some())
    }

    fn score(&self, expect: &Jq, case: &Json) -> Result<f64> {
        match expect.run(case, &self.scope).context("`expect` failed")? {
            Json::Bool(holds) => Ok(holds.into()),
            Json::Null => Ok(0.0),
            other if let Some(score) = other.as_f64().filter(|it| (0.0..=1.0).contains(it)) => Ok(score),
            other => bail!("`expect` gave {}, and not a boolean or a number from 0 to 1", other.preview()),
        }
    }

    fn corrections(&self) -> Result<Vec<(&'a Name, Json)>> {
        let each = self.test.correct.iter().map(|(binding, jq)| Ok((binding, jq.run(self.row, &self.scope)?)));
        each.collect::<Result<_>>().context("`correct` failed")
    }

    async fn give_feedback(&self, score: f64) -> Result<()> {
        let whole = GiveFeedback { id: self.id.clone(), score: Some(score), ..GiveFeedback::default() };
        let mut is_scored = false;
        for (binding, expected) in self.corrections()? {
            match self
                .stage
                .client
                .call(GiveFeedback { binding: Some(binding.to_string()), expected, ..whole.clone() })
                .await
            {
                Ok(_) => is_scored = true,
                // The case never came to that binding, or no agent completed it.
                Err(Problem { status: 409, .. }) => {}
                Err(problem) => return Err(problem.into()),
            }
        }
        if !is_scored {
            self.stage.client.call(whole).await?;
        }
        Ok(())
    }

    /// An open case would hold its key, and in the project's store real agents would later go on with it.
    async fn close(&self) {
        let cancel = CancelCase { id: self.id.clone(), reason: Some("its test is over".into()) };
        if self.stage.client.call(cancel).await.is_ok() {
            self.stage.settle(&self.id).await.ok();
        }
    }
}

fn object(value: &Json) -> Result<Object> {
    ensure!(value.is_null() || value.as_object().is_some(), "{} is no map", value.preview());
    Ok(value.as_object().cloned().unwrap_or_default())
}
