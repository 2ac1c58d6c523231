//! What a node keeps in memory is bounded in bytes.

use serde_json::json;

use super::fleet::{Fleet, IDLE, start};

#[test]
fn large_idle_cases_leave_memory_at_once_and_leave_room_for_another_tenants() {
    Fleet::run(1, async |fleet| {
        let (large, small) = (fleet.apply("large", IDLE).await, fleet.apply("small", IDLE).await);
        fleet.pass(2).await;
        let text = "x".repeat(4 << 20);
        for _ in 0..10 {
            start(&large, "main", json!({"text": text})).await;
        }
        assert_eq!(large.engine.resident(), 8);

        start(&small, "main", json!({})).await;
        assert_eq!(large.engine.resident(), 9);
    });
}
