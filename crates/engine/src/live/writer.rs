//! An attempt's end of its draft. Secrets are masked here, before any watcher or other node has the text.

use std::sync::Arc;

use casehive_agents::Listener;
use casehive_core::case::{Attempt, Work};
use casehive_spec::Outcome;
use casehive_store::Key;
use parking_lot::Mutex;

use super::{Author, Draft, Live};
use crate::runner::Place;

/// Once it is dropped, no new watcher gets its text.
pub(crate) struct Writer {
    place: Arc<Place>,
    state: Mutex<State>,
}

struct State {
    draft: Arc<Draft>,
    /// Most remote agents send no text, so a draft is shown only once there is some.
    is_shown: bool,
    /// What may be the start of a secret.
    held: String,
}

impl Writer {
    /// `version` is the case's, at a moment when it has the attempt.
    pub fn new(place: &Arc<Place>, attempt: &Attempt, work: &Work, version: u64, is_remote: bool) -> Arc<Self> {
        let Attempt { part, agent, dispatch, node, .. } = attempt.clone();
        let author = Author { part, agent, attempt: work.attempt, dispatch, after: version, node, restarts: 0 };
        let state = State { draft: Draft::new(author), is_shown: false, held: String::new() };
        let writer = Arc::new(Self { place: place.clone(), state: Mutex::new(state) });
        if is_remote {
            place.engine.live.remote_writers.lock().insert((place.key.clone(), dispatch), Arc::downgrade(&writer));
        }
        writer
    }

    pub fn bytes(&self) -> usize {
        self.state.lock().draft.text.lock().len()
    }

    /// Call before the reply goes to the case, so that on every node the text comes before the attempt's end.
    pub async fn finish(&self, outcome: &Outcome) {
        if matches!(outcome, Outcome::Output(_) | Outcome::Delegate(_)) {
            let mut state = self.state.lock();
            let rest = self.place.tenant.current().secrets.mask(&std::mem::take(&mut state.held));
            self.add(&mut state, &rest);
        }
        let Place { engine, key, .. } = &*self.place;
        if engine.live.relay.is_wanted(key) {
            engine.relay().await;
        }
    }

    fn add(&self, state: &mut State, text: &str) {
        if !text.is_empty() {
            state.draft.text.lock().push_str(text);
            self.show(state);
        }
    }

    fn show(&self, state: &mut State) {
        let (live, key) = (&self.place.engine.live, &self.place.key);
        live.change_room(key, |room| {
            if !std::mem::replace(&mut state.is_shown, true) {
                room.own.push(state.draft.clone());
                room.announce(&state.draft);
            }
            room.wake();
        });
        live.relay.note_change(key, &state.draft);
    }

    /// Gives whether it had been shown.
    fn withdraw(&self, state: &mut State) -> bool {
        let (live, key) = (&self.place.engine.live, &self.place.key);
        if state.is_shown {
            live.change_room(key, |room| room.own.retain(|draft| !Arc::ptr_eq(draft, &state.draft)));
            live.relay.forget(key, &state.draft);
        }
        std::mem::take(&mut state.is_shown)
    }
}

impl Listener for Writer {
    fn hear(&self, text: &str) {
        let mut state = self.state.lock();
        state.held.push_str(text);
        let masked = self.place.tenant.current().secrets.mask_start(&mut state.held);
        self.add(&mut state, &masked);
    }

    fn start_over(&self) {
        let mut state = self.state.lock();
        state.held.clear();
        if self.withdraw(&mut state) {
            let author = state.draft.author.clone();
            state.draft = Draft::new(Author { restarts: author.restarts + 1, ..author });
            self.show(&mut state);
        }
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        let mut state = self.state.lock();
        self.withdraw(&mut state);
        // The attempt may have a new writer already, after this node has taken it back.
        let (mut writers, id) =
            (self.place.engine.live.remote_writers.lock(), (self.place.key.clone(), state.draft.author.dispatch));
        if writers.get(&id).is_some_and(|writer| writer.strong_count() == 0) {
            writers.remove(&id);
        }
    }
}

impl Live {
    /// None unless the attempt is this node's.
    pub fn remote_writer(&self, case: Key, dispatch: u64) -> Option<Arc<Writer>> {
        self.remote_writers.lock().get(&(case, dispatch))?.upgrade()
    }
}
