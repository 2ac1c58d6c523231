//! JSONL, and a JSON array. Neither is ever in memory whole.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};

use anyhow::{Context, Result, bail};
use casehive_expr::Object;
use casehive_spec::Limits;
use serde::de::{Deserializer, Error, IgnoredAny, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::input::{Entry, Sink, text};

/// A file that begins with so many lines of which none is a JSON object is in some other format.
const TRIED_MAX: usize = 100;

fn entry(number: usize, text: &[u8], limits: &Limits) -> Entry {
    let context = casehive_expr::from_slice::<Object>(text, limits.json_depth)
        .map_err(|error| format!("it is not a JSON object: {}", error.to_string().replace(" at line 1 ", " at ")));
    let content = context.clone().unwrap_or_default();
    Entry { number, columns: content.clone(), content, context }
}

pub fn read_lines(input: impl Read, limits: &Limits, sink: Sink) -> Result<()> {
    let (mut input, mut bytes, limit) = (BufReader::new(input), Vec::new(), limits.request);
    // Bad lines are held back until one shows that this is JSONL at all.
    let (mut held, mut is_jsonl) = (Vec::new(), false);
    for number in 1.. {
        bytes.clear();
        if held.len() == TRIED_MAX || input.by_ref().take(limit.0 as u64 + 1).read_until(b'\n', &mut bytes)? == 0 {
            break;
        }
        let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).trim_ascii();
        is_jsonl |= text.starts_with(b"{") && text.len() > 1;
        held.push(match text {
            _ if bytes.len() > limit.0 && !bytes.ends_with(b"\n") => {
                let size = bytes.len() + input.skip_until(b'\n')?;
                let context = Err(format!("it has {size} bytes; the limit is {limit} (limits.request)"));
                Entry { number, columns: Object::default(), content: Object::default(), context }
            }
            [] => continue,
            text => entry(number, text, limits),
        });
        if is_jsonl && !held.drain(..).all(&mut *sink) {
            return Ok(());
        }
    }
    if held.len() > 1 {
        bail!(
            "it is not JSONL, which has a JSON object on each line; for another format give --format csv, tsv or json"
        );
    }
    held.into_iter().all(sink);
    Ok(())
}

pub fn read_array(file: &File, limits: &Limits, sink: Sink) -> Result<()> {
    serde_json::from_reader::<_, IgnoredAny>(BufReader::new(text(file, None)?)).context("it is not a JSON array")?;
    let mut array = serde_json::Deserializer::from_reader(BufReader::new(text(file, None)?));
    Ok(array.deserialize_seq(Items { limits, sink })?)
}

struct Items<'a> {
    limits: &'a Limits,
    sink: Sink<'a>,
}

impl<'de> Visitor<'de> for Items<'_> {
    type Value = ();

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("an array")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        let mut number = 0;
        while let Some(item) = items.next_element::<Box<RawValue>>()? {
            number += 1;
            if !(self.sink)(entry(number, item.get().as_bytes(), self.limits)) {
                return Err(A::Error::custom("the batch has stopped"));
            }
        }
        Ok(())
    }
}
