//! Finding the inputs that are most like another, by the rare words and runs of three letters that they share.
//!
//! A search reads a bounded number of entries: it gathers candidates by the rarest terms, and then scores the best of
//! those by all of theirs.

use std::hash::{BuildHasherDefault, DefaultHasher, Hash, Hasher};

use casehive_expr::Json;

use super::{Lesson, digest_of};
use crate::{CaseId, Time};

/// Of an input's text, only so much counts.
const TEXT_BYTES_MAX: usize = 2000;
/// How many entries a search reads, and how many of the latest for any one term.
const READS_MAX: usize = 20_000;
const READS_A_TERM_MAX: usize = 2000;
const CANDIDATES_MAX: usize = 200;
/// Of the cases that teach one input.
const SOURCES_MAX: usize = 8;

#[expect(clippy::disallowed_types, reason = "the hasher has no random seed, so the order is the same in every run")]
type Map<K, V> = std::collections::HashMap<K, V, BuildHasherDefault<DefaultHasher>>;

/// Of the lessons of one capability that have a right answer: the latest for each input.
#[derive(Default)]
pub struct Index {
    entries: Vec<Entry>,
    /// Places among the entries, by the digest of the input, and by term.
    by_input: Map<String, u32>,
    by_term: Map<u32, Vec<u32>>,
}

struct Entry {
    input: String,
    /// The latest last. An earlier one stands in when that has gone.
    sources: Vec<(Time, CaseId)>,
    /// In order.
    terms: Box<[u32]>,
}

/// Where a lesson is: in this case's scorecard, with an input that has this digest.
pub struct Found {
    pub case: CaseId,
    pub input: String,
}

impl Index {
    pub fn add(&mut self, lesson: &Lesson) {
        if lesson.right.is_null() {
            return;
        }
        let (input, next) = (digest_of(&lesson.input), self.entries.len() as u32);
        let place = *self.by_input.entry(input.clone()).or_insert(next);
        if place == next {
            let terms = terms(&lesson.input);
            terms.iter().for_each(|term| self.by_term.entry(*term).or_default().push(place));
            self.entries.push(Entry { input, sources: Vec::with_capacity(1), terms: terms.into() });
        }
        let sources = &mut self.entries[place as usize].sources;
        sources.retain(|(_, case)| *case != lesson.case_id);
        sources.push((lesson.scored_at, lesson.case_id.clone()));
        sources.sort_by_key(|(at, _)| *at);
        sources.drain(..sources.len().saturating_sub(SOURCES_MAX));
    }

    pub fn remove(&mut self, Found { case, input }: &Found) {
        if let Some(place) = self.by_input.get(input) {
            self.entries[*place as usize].sources.retain(|(_, known)| known != case);
        }
    }

    /// The most similar first. `holds_out` leaves out the input itself.
    pub fn nearest(&self, input: &Json, count: usize, holds_out: bool) -> Vec<Found> {
        let known = terms(input).into_iter().filter_map(|term| Some((term, self.by_term.get(&term)?)));
        let mut wanted: Vec<_> = known.map(|(term, places)| (term, &places[..], self.rarity(places.len()))).collect();
        wanted.sort_by_key(|(term, places, _)| (places.len(), *term));

        let own = self.by_input.get(&digest_of(input)).copied();
        let mut candidates = self.candidates(&wanted);
        candidates.retain(|place| Some(*place) != own);
        candidates.extend(own.filter(|_| !holds_out));
        let similarity = |entry: &Entry| {
            let shared = wanted.iter().filter(|(term, ..)| entry.terms.binary_search(term).is_ok());
            shared.map(|(.., rarity)| rarity).sum::<f32>() / entry.norm()
        };
        let entries = candidates.into_iter().map(|place| &self.entries[place as usize]);
        let mut scored: Vec<_> =
            entries.filter_map(|it| Some((similarity(it), &it.input, it.sources.last()?))).collect();
        scored.sort_by(|one, other| other.0.total_cmp(&one.0).then(one.1.cmp(other.1)));
        scored
            .into_iter()
            .take(count)
            .map(|(_, input, (_, case))| Found { case: case.clone(), input: input.clone() })
            .collect()
    }

    fn rarity(&self, holders: usize) -> f32 {
        (1.0 + self.entries.len() as f32 / holders as f32).ln()
    }

    /// `wanted` has the rarest term first.
    fn candidates(&self, wanted: &[(u32, &[u32], f32)]) -> Vec<u32> {
        let reads = wanted.iter().flat_map(|(_, places, rarity)| {
            places.iter().rev().take(READS_A_TERM_MAX).map(move |place| (*place, *rarity))
        });
        let mut reads: Vec<_> = reads.take(READS_MAX).collect();
        reads.sort_by_key(|(place, _)| *place);
        let scored = reads.chunk_by(|one, other| one.0 == other.0).filter_map(|reads| {
            let (place, shared) = (reads[0].0, reads.iter().map(|(_, rarity)| rarity).sum::<f32>());
            let entry = &self.entries[place as usize];
            entry.sources.last().map(|_| (shared / entry.norm(), place))
        });
        let mut scored: Vec<_> = scored.collect();
        if scored.len() > CANDIDATES_MAX {
            scored.select_nth_unstable_by(CANDIDATES_MAX, |one, other| other.0.total_cmp(&one.0));
            scored.truncate(CANDIDATES_MAX);
        }
        scored.into_iter().map(|(_, place)| place).collect()
    }
}

impl Entry {
    fn norm(&self) -> f32 {
        (self.terms.len().max(1) as f32).sqrt()
    }
}

/// Each once, in order.
fn terms(input: &Json) -> Vec<u32> {
    let (mut text, mut terms) = (String::new(), Vec::new());
    gather_text(input, &mut text);
    let text = text[..text.floor_char_boundary(TEXT_BYTES_MAX)].to_lowercase();
    for word in text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()) {
        let letters: Vec<_> = [' '].into_iter().chain(word.chars()).chain([' ']).collect();
        terms.extend(letters.windows(3).chain([&letters[..]]).map(|run| {
            let mut hasher = DefaultHasher::new();
            run.hash(&mut hasher);
            hasher.finish() as u32
        }));
    }
    terms.sort_unstable();
    terms.dedup();
    terms
}

/// Keys are the same in every input, and say nothing of it.
fn gather_text(value: &Json, text: &mut String) {
    match value {
        _ if text.len() >= TEXT_BYTES_MAX => {}
        Json::Object(entries) => entries.values().for_each(|value| gather_text(value, text)),
        Json::List(items) => items.iter().for_each(|item| gather_text(item, text)),
        scalar => text.extend([&*scalar.to_text(), " "]),
    }
}
