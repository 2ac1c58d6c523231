//! The validator has no limits of its own, but it takes any representation of JSON. This one pays for every look.

use std::borrow::Cow;

use casehive_expr::meter::{TICKS_A_STEP, pay_ticks};
use jsonschema::JsonType;
use jsonschema::json::{self, NodeIdentity, SerdeJson};
use serde_json::{Map, Number, Value};

/// An error takes as much memory as this many steps of an expression may.
const ERROR_STEPS: u64 = 8;

#[derive(Debug)]
pub(crate) struct Metered;

#[derive(Clone, Copy)]
pub(crate) struct Node<'a>(pub &'a Value);

pub(crate) struct Members<'a>(&'a Map<String, Value>);

pub(crate) struct Elements<'a>(&'a [Value]);

impl json::Json for Metered {
    type Node<'a> = Node<'a>;
    type PreparedKey = String;
    type StringBuffer = ();
    const ACYCLIC: bool = true;

    fn prepare_key(key: &str) -> String {
        key.to_owned()
    }

    fn with_string_node<T>((): &mut (), text: &str, visit: impl FnOnce(Node) -> T) -> T {
        visit(Node(&text.into()))
    }
}

impl<'a> Node<'a> {
    fn look(&self) -> &'a Value {
        pay_ticks(1);
        self.0
    }
}

impl<'a> json::Node<'a, Metered> for Node<'a> {
    type Object = Members<'a>;
    type Array = Elements<'a>;
    type Number = &'a Number;

    fn as_object(&self) -> Option<Members<'a>> {
        self.look().as_object().map(Members)
    }

    fn as_array(&self) -> Option<Elements<'a>> {
        self.look().as_array().map(|items| Elements(items))
    }

    fn as_string(&self) -> Option<Cow<'a, str>> {
        self.look().as_str().inspect(|text| pay_ticks(text.len() as u64 / 16)).map(Cow::Borrowed)
    }

    fn as_number(&self) -> Option<&'a Number> {
        self.look().as_number()
    }

    fn as_boolean(&self) -> Option<bool> {
        self.look().as_bool()
    }

    fn is_null(&self) -> bool {
        self.look().is_null()
    }

    fn json_type(&self) -> JsonType {
        json::Node::<SerdeJson>::json_type(&self.look())
    }

    fn equals_value(&self, expected: &Value) -> bool {
        json::cmp::equal(self.look(), expected)
    }

    /// It is wanted only for an error.
    fn to_value(&self) -> Cow<'a, Value> {
        pay_ticks(ERROR_STEPS * TICKS_A_STEP);
        Cow::Borrowed(self.0)
    }

    fn identity(&self) -> Option<NodeIdentity> {
        json::Node::<SerdeJson>::identity(&self.look())
    }
}

impl<'a> json::Object<'a, Metered> for Members<'a> {
    type Node = Node<'a>;
    type MemberName = &'a str;
    type MembersIter = std::iter::Map<serde_json::map::Iter<'a>, fn((&'a String, &'a Value)) -> (&'a str, Node<'a>)>;

    fn len(&self) -> usize {
        self.0.len()
    }

    fn get(&self, key: &String) -> Option<Node<'a>> {
        pay_ticks(1);
        self.0.get(key).map(Node)
    }

    fn members(&self) -> Self::MembersIter {
        pay_ticks(self.0.len() as u64);
        self.0.iter().map(|(name, value)| (name, Node(value)))
    }
}

impl<'a> json::Array<'a, Metered> for Elements<'a> {
    type Node = Node<'a>;
    type ElementsIter = std::iter::Map<std::slice::Iter<'a, Value>, fn(&'a Value) -> Node<'a>>;

    fn len(&self) -> usize {
        self.0.len()
    }

    fn elements(&self) -> Self::ElementsIter {
        self.0.iter().map(Node)
    }

    fn is_unique(&self) -> bool {
        pay_ticks(self.0.len() as u64 * 4);
        json::unique::is_unique(self.0)
    }
}
