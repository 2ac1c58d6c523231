//! How jaq reads, builds and updates a [`Json`], with jq 1.7's answers where the two differ.

use std::ops::Range;

use jaq_core::box_iter::{BoxIter, box_once};
use jaq_core::path::Opt;
use jaq_core::{Error, Exn, ValR, ValX, val};

use crate::meter::{allow, allow_size, pay, pay_for_bytes};
use crate::{Json, List, Object};

pub(super) fn describe(value: &Json) -> String {
    if value.size() > 200 { value.kind().to_owned() } else { format!("{} ({})", value.kind(), value.preview()) }
}

pub(super) fn cannot(action: &str, value: &Json) -> Error<Json> {
    Error::str(format_args!("cannot {action} {}", describe(value)))
}

fn cannot_index(value: &Json, index: &Json) -> Error<Json> {
    Error::str(format_args!("cannot index {} with {}", describe(value), index.preview()))
}

/// A position that may count from the end.
fn position(index: f64, length: usize) -> Option<usize> {
    let index = index.floor() + if index < 0.0 { length as f64 } else { 0.0 };
    (index >= 0.0).then_some(index as usize)
}

fn span(range: val::Range<&Json>, length: usize) -> ValR<Range<usize>, Json> {
    let bound = |bound: Option<&Json>, default| match bound {
        None | Some(Json::Null) => Ok(default),
        Some(bound) => {
            let index = bound.as_f64().ok_or_else(|| cannot("slice at", bound))?;
            Ok(position(index, length).unwrap_or(0).min(length))
        }
    };
    let start = bound(range.start, 0)?;
    Ok(start..bound(range.end, length)?.max(start))
}

/// `path(.[a:b])` names its slice as `{start, end}`.
fn slice_of(bounds: &Object) -> val::Range<&Json> {
    bounds.get("start")..bounds.get("end")
}

fn items_of(list: List) -> Vec<Json> {
    pay(list.len() / 4);
    list.into_vec()
}

impl jaq_core::ValT for Json {
    fn from_num(text: &str) -> ValR<Self> {
        let whole = text.parse::<i64>().map(Self::from).or_else(|_| text.parse::<u64>().map(Self::from));
        whole.or_else(|_| text.parse::<f64>().map(Self::from)).map_err(|_| cannot("read a number in", &text.into()))
    }

    fn from_map<I: IntoIterator<Item = (Self, Self)>>(entries: I) -> ValR<Self> {
        let entries = entries.into_iter().map(|(key, value)| match key {
            Self::Text(key) => Ok((key, value)),
            other => Err(cannot("make an object key of", &other)),
        });
        entries.collect::<Result<Object, _>>().map(allow)
    }

    fn key_values(self) -> BoxIter<'static, ValR<(Self, Self), Self>> {
        let length = match &self {
            Self::List(list) => list.len(),
            Self::Object(object) => object.len(),
            other => return box_once(Err(cannot("iterate over", other))),
        };
        Box::new((0..length).filter_map(move |index| {
            pay(1);
            Some(Ok(match &self {
                Self::Object(object) => object.at(index).map(|(key, value)| (key.clone().into(), value.clone()))?,
                list => (index.into(), list.as_list()?.get(index)?.clone()),
            }))
        }))
    }

    fn values(self) -> Box<dyn Iterator<Item = ValR<Self>>> {
        Box::new(self.key_values().map(|entry| entry.map(|(_, value)| value)))
    }

    fn index(self, index: &Self) -> ValR<Self> {
        match (&self, index) {
            (Self::Null, Self::Text(_) | Self::Number(_) | Self::Object(_) | Self::Null) => Ok(Self::Null),
            (Self::Object(object), Self::Text(key)) => Ok(object[key].clone()),
            (Self::List(list), Self::Number(number)) => {
                let index = number.as_f64().and_then(|index| position(index, list.len()));
                Ok(index.and_then(|index| list.get(index)).cloned().unwrap_or_default())
            }
            (Self::List(_) | Self::Text(_), Self::Object(bounds)) => self.range(slice_of(bounds)),
            _ => Err(cannot_index(&self, index)),
        }
    }

    fn range(self, range: val::Range<&Self>) -> ValR<Self> {
        match &self {
            Self::Null => Ok(Self::Null),
            Self::List(list) => Ok(span(range, list.len())?.filter_map(|index| list.get(index)).cloned().collect()),
            Self::Text(text) => {
                pay_for_bytes(text.len());
                let span = span(range, text.chars().count())?;
                Ok(text.chars().skip(span.start).take(span.len()).collect::<String>().into())
            }
            other => Err(cannot("slice", other)),
        }
    }

    fn map_values<'a, I: Iterator<Item = ValX<'a, Self>>>(self, opt: Opt, f: impl Fn(Self) -> I) -> ValX<'a, Self> {
        match self {
            Self::List(list) => items_of(list).into_iter().filter_map(|item| f(item).next()).collect(),
            Self::Object(object) => {
                let entry =
                    |(key, value): (&_, &Self)| Some(f(value.clone()).next()?.map(|new| (Clone::clone(key), new)));
                object.iter().filter_map(entry).collect::<Result<Object, _>>().map(allow)
            }
            other => opt.fail(other, |other| Exn::from(cannot("iterate over", &other))),
        }
    }

    fn map_index<'a, I: Iterator<Item = ValX<'a, Self>>>(
        self,
        index: &Self,
        opt: Opt,
        f: impl Fn(Self) -> I,
    ) -> ValX<'a, Self> {
        match (self, index) {
            (whole @ (Self::List(_) | Self::Null), Self::Object(bounds)) => whole.map_range(slice_of(bounds), opt, f),
            // Writing under null makes the object or list that the path needs.
            (Self::Null, Self::Text(_)) => Self::Object(Object::default()).map_index(index, opt, f),
            (Self::Null, Self::Number(_)) => Self::List(List::default()).map_index(index, opt, f),
            (Self::Object(mut object), Self::Text(key)) => {
                pay(if object.is_shared() { object.len() / 4 } else { 0 });
                // Null holds the key's place, so that `f` owns the value and changes it without a copy.
                let old = object.get(key).cloned().inspect(|_| object.insert(key.clone(), Self::Null));
                match f(old.unwrap_or_default()).next().transpose()? {
                    Some(new) => object.insert(key.clone(), new),
                    None => drop(object.remove(key)),
                }
                Ok(allow(object))
            }
            (Self::List(list), Self::Number(number)) => {
                let at = number.as_f64().and_then(|index| position(index, list.len()));
                let at = at.ok_or_else(|| Error::str("cannot write before the start of an array"))?;
                let mut items = items_of(list);
                match f(items.get_mut(at).map(std::mem::take).unwrap_or_default()).next().transpose()? {
                    Some(new) => {
                        pay(at.saturating_sub(items.len()));
                        items.resize(items.len().max(at + 1), Self::Null);
                        items[at] = new;
                    }
                    None if at < items.len() => drop(items.remove(at)),
                    None => {}
                }
                Ok(allow(List::from(items)))
            }
            (other, _) => opt.fail(other, |other| Exn::from(cannot_index(&other, index))),
        }
    }

    fn map_range<'a, I: Iterator<Item = ValX<'a, Self>>>(
        self,
        range: val::Range<&Self>,
        opt: Opt,
        f: impl Fn(Self) -> I,
    ) -> ValX<'a, Self> {
        let mut items = match self {
            Self::Null => Vec::new(),
            Self::List(list) => items_of(list),
            other => return opt.fail(other, |other| Exn::from(cannot("write to a slice of", &other))),
        };
        let span = span(range, items.len())?;
        let new = match f(items[span.clone()].iter().cloned().collect()).next().transpose()? {
            None => Vec::new(),
            Some(Self::List(new)) => items_of(new),
            Some(other) => return Err(cannot("replace a slice with", &other).into()),
        };
        items.splice(span, new);
        Ok(allow(List::from(items)))
    }

    fn as_bool(&self) -> bool {
        !matches!(self, Self::Null | Self::Bool(false))
    }

    fn into_string(self) -> Self {
        if let Self::Text(_) = self { self } else { to_json(&self) }
    }
}

pub(super) fn to_json(value: &Json) -> Json {
    pay_for_bytes(value.size());
    allow(value.to_string())
}

impl jaq_std::ValT for Json {
    fn into_seq<S: FromIterator<Self>>(self) -> Result<S, Self> {
        if let Self::List(list) = self { Ok(items_of(list).into_iter().collect()) } else { Err(self) }
    }

    fn is_int(&self) -> bool {
        matches!(self, Self::Number(number) if !number.is_f64())
    }

    fn as_isize(&self) -> Option<isize> {
        self.as_f64().filter(|number| number.fract() == 0.0).map(|number| number as isize)
    }

    fn as_f64(&self) -> Option<f64> {
        Json::as_f64(self)
    }

    fn is_utf8_str(&self) -> bool {
        matches!(self, Self::Text(_))
    }

    fn as_bytes(&self) -> Option<&[u8]> {
        self.as_str().inspect(|text| pay_for_bytes(text.len())).map(str::as_bytes)
    }

    fn as_sub_str(&self, part: &[u8]) -> Self {
        String::from_utf8_lossy(part).as_ref().into()
    }

    fn from_utf8_bytes(bytes: impl AsRef<[u8]> + Send + 'static) -> Self {
        allow_size(bytes.as_ref().len());
        String::from_utf8_lossy(bytes.as_ref()).as_ref().into()
    }
}

impl FromIterator<Json> for Json {
    fn from_iter<I: IntoIterator<Item = Json>>(items: I) -> Self {
        allow(items.into_iter().inspect(|_| pay(1)).collect::<List>())
    }
}

impl From<val::Range<Json>> for Json {
    fn from(range: val::Range<Json>) -> Self {
        Object::default().with("start", range.start).with("end", range.end).into()
    }
}
