#![allow(clippy::unwrap_used)]

use std::collections::HashMap;

use casehive_expr::blobs::{BlobCache, Digest, Packer, Unpacker};
use casehive_expr::{Json, List, Object, meter};
use fastrand::Rng;

/// One owner's blobs.
#[derive(Default)]
struct Shelf {
    packer: Packer,
    blobs: HashMap<Digest, String>,
    written: usize,
}

impl Shelf {
    fn write(&mut self, value: &Json) -> String {
        let packed = self.packer.pack(value);
        self.written += packed.text.len();
        for (digest, body) in self.packer.take_new() {
            self.written += body.len();
            assert!(self.blobs.insert(digest, body).is_none(), "a blob was written twice");
        }
        assert!(packed.blobs.iter().all(|digest| self.blobs.contains_key(digest)));
        packed.text
    }

    fn read(&self, text: &str, mut unpacker: Unpacker) -> Json {
        let mut wanted = unpacker.wants(text);
        while let Some(digest) = wanted.pop() {
            wanted.extend(unpacker.give(digest, self.blobs[&digest].clone()));
        }
        unpacker.read(text).unwrap()
    }
}

fn any_value(chance: &mut Rng, depth: usize) -> Json {
    let length = [0, 1, 3, 9, 70][chance.usize(..5)].min(if depth == 0 { 0 } else { 80 / (4 - depth) });
    match chance.u8(..8) {
        0 => "é\"😀".repeat(chance.usize(..1500)).into(),
        1 => Object::default().with("\0list", Digest::of("[]").to_string()).into(),
        2 => r#"{"\u0000list":"00000000000000000000000000000000"}"#.into(),
        3 | 4 => List::from_iter((0..length).map(|_| any_value(chance, depth - 1))).into(),
        5 => Object::from_iter((0..length).map(|key| (format!("k{key}"), any_value(chance, depth - 1)))).into(),
        _ => chance.u32(..).into(),
    }
}

#[test]
fn any_value_reads_back_as_it_was_written_after_any_change() {
    let (mut chance, mut shelf, cache) = (Rng::with_seed(1), Shelf::default(), BlobCache::default());
    let mut context = Object::default();
    for _ in 0..80 {
        let key = format!("k{}", chance.u8(..12));
        match (context[&key].clone(), chance.u8(..5)) {
            (_, 0) => drop(context.remove(&key)),
            (Json::List(mut list), 1..4) => {
                list.push(any_value(&mut chance, 1));
                context.insert(key, list);
            }
            _ => context.insert(key, any_value(&mut chance, 2)),
        }
        let value = Json::from(context.clone());
        let text = shelf.write(&value);
        assert_eq!(shelf.read(&text, Unpacker::default()).to_string(), value.to_string());
        let read = shelf.read(&text, Unpacker::new(&cache));
        assert_eq!(Shelf::default().write(&read), text);
        context = if chance.bool() { read.as_object().unwrap().clone() } else { context };
    }
}

#[test]
fn a_value_that_grows_at_its_end_costs_about_the_same_for_each_addition() {
    let piece = |n: usize| format!("{n:0200}");
    let cost = |additions: usize, grow: &dyn Fn(Json, usize) -> Json| {
        let (mut shelf, mut value, before) = (Shelf::default(), Json::Null, meter::steps_taken());
        for n in 0..additions {
            value = grow(value.clone(), n);
            shelf.write(&value);
        }
        (shelf.written / additions, (meter::steps_taken() - before) as usize / additions)
    };
    let list = |value: Json, n| (value + List::from_iter([piece(n)]).into()).unwrap();
    let [short, long] = [200, 2000].map(|additions| cost(additions, &list));
    assert!(long.0 < 2 * short.0 && long.1 < 2 * short.1, "{short:?}, then {long:?}");

    let object = |value: Json, n: usize| (value + Object::default().with(n.to_string(), piece(n)).into()).unwrap();
    let text = |value: Json, n| (value + piece(n).into()).unwrap();
    for grow in [&object as &dyn Fn(Json, usize) -> Json, &text] {
        let [short, long] = [60, 600].map(|additions| cost(additions, grow).0);
        assert!(long < 2 * short, "{short} bytes, then {long}");
    }
}
