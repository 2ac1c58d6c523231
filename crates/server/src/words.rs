//! Values in words, for the pages and the terminal alike.

use casehive_expr::Json;
use serde::Serialize;

/// The word that stands for a value in JSON.
pub fn word(value: &impl Serialize) -> String {
    Json::of(value).to_text()
}

/// `1 case`, or `2 cases`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
