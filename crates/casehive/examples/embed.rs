//! The engine inside a program, with closures for agents, a routing strategy and an area of health of its own.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use casehive::{
    Answer, Candidate, CapabilityArea, Counts, DefaultRouter, Hive, Measure, ReadyTask, Route, RoutingStrategy,
};
use serde_json::json;

const PROJECT: &str = "agents: [{name: local, capabilities: [summarise]}, {name: hosted, capabilities: [summarise]}]";
const DEFINITION: &str = "
spec:
  capabilities: [{name: summarise, outputProjection: '{summary: .}'}]
  bindings: [{name: summarise, capability: summarise, domain: .secrecy}]
  doneWhen: .summary != null";

/// What is private goes to the local agent. The rest is routed as usual.
struct KeepPrivate;

impl RoutingStrategy for KeepPrivate {
    fn route(&self, task: &ReadyTask, candidates: &[Candidate]) -> Route {
        match candidates.iter().position(|it| &*it.agent.name == "local") {
            Some(candidate) if task.domain == Some("private") => {
                Route::To { candidate, reason: "the text is private".into(), scores: Vec::new() }
            }
            _ => DefaultRouter.route(task, candidates),
        }
    }
}

/// The share of the tasks that stayed on this machine.
#[derive(Clone, Default)]
struct Locality(Arc<[AtomicU64; 2]>);

impl CapabilityArea for Locality {
    fn id(&self) -> &str {
        "locality"
    }

    fn weight(&self) -> f64 {
        0.1
    }

    fn assess(&self, _: &Counts) -> Option<Measure> {
        Measure::ratio(self.0[0].load(Ordering::Relaxed), self.0[1].load(Ordering::Relaxed))
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (folder, locality) = (tempfile::tempdir()?, Locality::default());
    let mut builder = Hive::builder(folder.path())
        .project(PROJECT)
        .definition("note", DEFINITION)
        .router(KeepPrivate)
        .area(locality.clone());
    for (index, name) in ["local", "hosted"].into_iter().enumerate() {
        let calls = locality.0.clone();
        builder = builder.agent(name, move |_| {
            calls[index].fetch_add(1, Ordering::Relaxed);
            async move { Answer::output(json!(format!("summarised by {name}"))) }
        });
    }
    let hive = builder.open().await?;

    for secrecy in ["private", "public"].repeat(4) {
        let summary = hive.run("note", json!({"secrecy": secrecy})).await?.context["summary"].take();
        println!("{secrecy}: {summary}");
        assert!(secrecy == "public" || summary == "summarised by local");
    }
    println!("locality: {}", hive.health().await?.area("locality").ok_or("the area is missing")?.score);
    hive.close().await;
    Ok(())
}

#[test]
fn it_runs() -> Result<(), Box<dyn std::error::Error>> {
    main()
}
