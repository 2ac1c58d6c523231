//! Text and JSON with `${ jq }` in them. `$${` writes a plain `${`.

use serde::{Deserialize, Deserializer};

use crate::{Jq, JqError, Json, List, Object, Scope, SyntaxError, Text};

/// Text with expressions in it.
#[derive(Clone, Debug, Default)]
pub struct TextTemplate(Vec<Piece>);

#[derive(Clone, Debug)]
enum Piece {
    Text(String),
    Expression(Jq),
}

impl TextTemplate {
    pub fn parse(mut rest: &str) -> Result<Self, SyntaxError> {
        let mut pieces = Vec::new();
        let mut text = String::new();
        while let Some((before, after)) = rest.split_once("${") {
            if let Some(before) = before.strip_suffix('$') {
                text.extend([before, "${"]);
                rest = after;
                continue;
            }
            let unclosed = || SyntaxError("a `${` is never closed; `$${` writes it as text".into());
            let end = closing_brace(after).ok_or_else(unclosed)?;
            pieces.extend([Piece::Text(std::mem::take(&mut text) + before), Piece::Expression(Jq::new(&after[..end]))]);
            rest = &after[end + 1..];
        }
        pieces.push(Piece::Text(text + rest));
        pieces.retain(|piece| !matches!(piece, Piece::Text(text) if text.is_empty()));
        Ok(Self(pieces))
    }

    /// The text, if it has no expression in it.
    pub fn as_literal(&self) -> Option<&str> {
        match &self.0[..] {
            [] => Some(""),
            [Piece::Text(text)] => Some(text),
            _ => None,
        }
    }

    pub fn expressions(&self) -> impl Iterator<Item = &Jq> {
        self.0.iter().filter_map(|piece| if let Piece::Expression(jq) = piece { Some(jq) } else { None })
    }

    pub fn render(&self, input: &Json, scope: &Scope) -> Result<String, JqError> {
        self.render_with(input, scope, |_, value| value.to_text())
    }

    /// Renders, with `write` turning each expression's value into text.
    pub fn render_with(
        &self,
        input: &Json,
        scope: &Scope,
        write: impl Fn(&Jq, &Json) -> String,
    ) -> Result<String, JqError> {
        let piece = |piece: &Piece| match piece {
            Piece::Text(text) => Ok(text.clone()),
            Piece::Expression(jq) => jq.run(input, scope).map(|value| write(jq, &value)),
        };
        self.0.iter().map(piece).collect()
    }

    /// The expression, if the text is one expression and white space.
    fn sole_expression(&self) -> Option<&Jq> {
        let mut pieces = self.0.iter().filter(|piece| !matches!(piece, Piece::Text(text) if text.trim().is_empty()));
        if let (Some(Piece::Expression(jq)), None) = (pieces.next(), pieces.next()) { Some(jq) } else { None }
    }
}

/// Finds the `}` that ends an expression, past the braces and strings inside it.
fn closing_brace(source: &str) -> Option<usize> {
    let mut awaited = vec![b'}'];
    let mut bytes = source.bytes().enumerate();
    while let Some((at, byte)) = bytes.next() {
        let closer = *awaited.last()?;
        match byte {
            _ if byte == closer => drop(awaited.pop()),
            b'\\' if closer == b'"' => awaited.extend((bytes.next()?.1 == b'(').then_some(b')')),
            _ if closer == b'"' => {}
            b'"' => awaited.push(b'"'),
            b'{' => awaited.push(b'}'),
            b'(' => awaited.push(b')'),
            _ => {}
        }
        if awaited.is_empty() {
            return Some(at);
        }
    }
    None
}

/// Any JSON with expressions in its strings. A string that is one expression takes that expression's type.
#[derive(Clone, Debug)]
pub enum Template {
    Literal(Json),
    Expression(Jq),
    Text(TextTemplate),
    List(Vec<Template>),
    Object(Vec<(Text, Template)>),
}

impl Template {
    pub fn parse(value: &Json) -> Result<Self, SyntaxError> {
        Ok(match value {
            Json::Text(text) if text.contains("${") => {
                let text = TextTemplate::parse(text)?;
                text.sole_expression().cloned().map_or(Self::Text(text), Self::Expression)
            }
            Json::List(items) => Self::List(items.iter().map(Self::parse).collect::<Result<_, _>>()?),
            Json::Object(entries) => {
                let entries = entries.iter().map(|(key, value)| Ok((key.clone(), Self::parse(value)?)));
                Self::Object(entries.collect::<Result<_, _>>()?)
            }
            literal => Self::Literal(literal.clone()),
        })
    }

    pub fn expressions(&self) -> Vec<&Jq> {
        match self {
            Self::Literal(_) => Vec::new(),
            Self::Expression(jq) => vec![jq],
            Self::Text(text) => text.expressions().collect(),
            Self::List(items) => items.iter().flat_map(Self::expressions).collect(),
            Self::Object(entries) => entries.iter().flat_map(|(_, value)| value.expressions()).collect(),
        }
    }

    pub fn render(&self, input: &Json, scope: &Scope) -> Result<Json, JqError> {
        match self {
            Self::Literal(value) => Ok(value.clone()),
            Self::Expression(jq) => jq.run(input, scope),
            Self::Text(text) => text.render(input, scope).map(Json::from),
            Self::List(items) => {
                items.iter().map(|item| item.render(input, scope)).collect::<Result<List, _>>().map(Json::List)
            }
            Self::Object(entries) => {
                let entries = entries.iter().map(|(key, value)| Ok((key.clone(), value.render(input, scope)?)));
                entries.collect::<Result<Object, _>>().map(Json::Object)
            }
        }
    }
}

impl<'de> Deserialize<'de> for TextTemplate {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::parse(&String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}

impl<'de> Deserialize<'de> for Template {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::parse(&Json::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}
