use casehive_core::case::Command;
use serde_json::{Value, json};

use super::world::{World, echoes};

fn scheduled(schedule: &str, more: &str) -> World {
    let definition =
        format!("spec: {{bindings: [{{name: tick, on: {{schedule: {schedule}}}, capability: c, {more}}}]}}");
    let mut world = World::new(&definition, vec![("ada: c", echoes())]);
    world.run(json!({}));
    world
}

#[test]
fn every_fires_once_unless_it_repeats() {
    scheduled("{every: 1m}", "").assert_waits_for("the timer of `tick`, at 2030-01-01T00:01:00.000Z");
    scheduled("{every: 1m}", "").pass("1h").assert_story("60s tick → ada");
    scheduled("{every: 1m}", "repeat: {max: 2}").pass("1h").assert_story("60s tick → ada\n120s tick → ada");
    scheduled("{every: 1m}", "when: .go").pass("2m").signal("go", json!(true)).pass("1h").assert_story("");
}

#[test]
fn five_fields_and_quartz_count_weekdays_differently() {
    scheduled("{cron: '0 1 * * 3'}", "").pass("3d").assert_story("90000s tick → ada");
    scheduled("{cron: '0 0 1 ? * 3'}", "").pass("3d").assert_story("3600s tick → ada");
    scheduled("{cron: '0 0/15 0 * * ? 2030'}", "").pass("40m").assert_story("900s tick → ada\n1800s tick → ada");
    scheduled("{cron: '0 9 * * *', timezone: Europe/Paris}", "").pass("1d").assert_story("28800s tick → ada");
}

#[test]
fn a_cron_missed_while_down_fires_once() {
    let mut world = scheduled("{cron: '0 * * * *'}", "");
    world.jump("5h 1m");
    world.pass("1h").assert_story("18060s tick → ada\n21600s tick → ada");
}

#[test]
fn a_milestone_moves_through_its_lifecycle_and_a_breach_can_fire_a_binding() {
    let definition = "
spec:
  milestones: [{name: paid, entryCriteria: .billed, condition: .paid, slaDuration: 1d}]
  bindings: [{name: chase, when: '.milestones.paid.slaStatus == \"BREACHED\"', signal: {chased: true}}]";
    let mut world = World::new(definition, vec![]);
    let state = |world: &mut World| {
        ["lifecycleStatus", "slaStatus"].map(|key| world.context()["milestones"]["paid"][key].clone())
    };
    assert_eq!(state(world.run(json!({})).pass("5d")), ["PENDING", "NOT_STARTED"]);
    assert_eq!(state(world.signal("billed", json!(true)).pass("23h")), ["ACTIVE", "ON_TRACK"]);
    assert_eq!(world.pass("1h").context()["chased"], true);
    assert_eq!(state(world.signal("paid", json!(true))), ["COMPLETED", "BREACHED"]);
}

#[test]
fn cloud_events_that_match_fire_one_at_a_time_and_once_each() {
    let definition = "
spec:
  bindings:
    - name: paid
      on: {cloudEvent: {type: paid, source: bank, filter: '.data.order == $context.order'}}
      worker: {capability: c, input: $event.data.sum, output: '{sums: ($context.sums + [.])}'}";
    let mut world = World::new(definition, vec![("ada: c", echoes())]);
    world.run(json!({"order": 7})).assert_waits_for("a CloudEvent of type `paid`");
    let event = |id: u8, source: &str, order: u8| -> Value {
        json!({"type": "paid", "id": id, "source": source, "data": {"order": order, "sum": id}})
    };
    for event in
        [event(1, "bank", 7), event(2, "bank", 7), event(1, "bank", 7), event(3, "shop", 7), event(4, "bank", 8)]
    {
        world.send(Command::Notify { except: Vec::new(), event: event.into() }).unwrap();
    }
    world.pass("1m").assert_story("0s paid → ada\n1s paid → ada");
    assert_eq!(world.context()["sums"], json!([1, 2]));
}
