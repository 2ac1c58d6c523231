//! A CloudEvent goes only to the cases that may want it, and to all of those.

use casehive_api::{PublishEvent, Session, SignalCase};
use casehive_core::case::Status;
use casehive_expr::Json;
use serde_json::{Value, json};

use super::fleet::{Fleet, start};

fn listening(filter: &str) -> String {
    format!(
        "spec: {{bindings: [{{name: b, on: {{cloudEvent: {{type: paid, filter: '{filter}'}}}}, signal: {{paid: true}}}}], doneWhen: .paid}}"
    )
}

async fn publish(session: &Session, data: Value) -> u64 {
    let event = json!({"specversion": "1.0", "id": data.to_string(), "source": "shop", "type": "paid", "data": data});
    session.call(Json::from(event).read::<PublishEvent>().unwrap()).await.unwrap().cases
}

#[test]
fn an_event_for_one_case_loads_no_other() {
    for filter in [
        ".data.order == $context.order",
        "$context.order == $event.data.order",
        ".source == \"shop\" and (.data.order | tostring) == \"\\($context.order)\"",
        "(.data.order > -1 and ([.data.order, 1] == [$context.order, 1]))",
    ] {
        Fleet::run(1, async |fleet| {
            let session = fleet.apply("default", &listening(filter)).await;
            for order in 0..30 {
                start(&session, "main", json!({"order": order})).await;
            }
            fleet.pass(2).await;
            assert_eq!(publish(&session, json!({"order": 7})).await, 1, "{filter}");
            assert_eq!(session.engine.resident(), 0, "{filter}");
        });
    }
}

#[test]
fn the_index_finds_every_case_whose_filter_holds() {
    for (filter, order, data) in [
        (".data == $context.order", json!(7), json!(7.0)),
        (".data == $context.order", json!(0), json!(-0.0)),
        (".data == $context.order", json!({"a": 1, "b": [2]}), json!({"b": [2.0], "a": 1})),
        (".data == $context.order", json!("x".repeat(5000)), json!("x".repeat(5000))),
        (".data.missing == $context.order", json!(null), json!({})),
        (".data == $context.order or .data == 0", json!(7), json!(0)),
        (".data == $context.order and true | not", json!(7), json!(8)),
        ("if true and .data == $context.order and true then false else true end", json!(7), json!(8)),
        (".data | . == $context.order", json!(7), json!(7)),
        (".data.a == $context.order + .data.b", json!(7), json!({"a": 8, "b": 1})),
        (".data == ($context.order | tostring) and .data != null", json!(7), json!("7")),
    ] {
        Fleet::run(1, async |fleet| {
            let session = fleet.apply("default", &listening(filter)).await;
            let id = start(&session, "main", json!({"order": order})).await;
            publish(&session, data).await;
            assert_eq!(fleet.status(&id), Status::Completed, "{filter}");
        });
    }
}

#[test]
fn the_index_follows_the_context() {
    Fleet::run(1, async |fleet| {
        let session = fleet.apply("default", &listening(".data == $context.order")).await;
        let id = start(&session, "main", json!({"order": 1})).await;
        fleet.pass(2).await;
        session
            .call(SignalCase {
                id: id.to_string(),
                path: "order".into(),
                value: 2u32.into(),
                append: false,
                wait: None,
            })
            .await
            .unwrap();

        assert_eq!(session.engine.verify().await.unwrap().faults, [""; 0]);
        assert_eq!([publish(&session, json!(1)).await, publish(&session, json!(2)).await], [0, 1]);
    });
}
