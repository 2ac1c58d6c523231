//! How far an answer is the right one.

use std::collections::BTreeSet;

use casehive_expr::Json;

/// A text of more words than this is prose, which can be right in other words. A shorter one is a label.
const LABEL_WORDS_MAX: usize = 5;

/// From 0 to 1. Of an object, only the keys of the right one count.
pub fn agreement(right: &Json, answer: &Json) -> f64 {
    match (right, answer) {
        (Json::Object(right), _) if !right.is_empty() => {
            right.iter().map(|(key, value)| agreement(value, &answer[key])).sum::<f64>() / right.len() as f64
        }
        (Json::Text(right), Json::Text(answer)) if right.split_whitespace().count() > LABEL_WORDS_MAX => {
            let words = |text: &str| text.split_whitespace().map(str::to_lowercase).collect::<BTreeSet<_>>();
            let (right, answer) = (words(right), words(answer));
            2.0 * right.intersection(&answer).count() as f64 / (right.len() + answer.len()) as f64
        }
        _ => f64::from(right == answer),
    }
}
