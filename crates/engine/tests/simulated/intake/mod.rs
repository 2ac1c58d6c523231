//! Keys, triggers, quotas and notifications, on one node and on several, among crashes.

mod deliveries;
mod early;
mod notices;
mod quotas;
mod schedules;
