#![allow(clippy::unwrap_used)]

use casehive_expr::{Bounds, Jq, Json, List, Object, Scope, Template, from_slice, meter, to_json};
use serde_json::json;

fn run(source: &str) -> Result<String, String> {
    Jq::new(source).run(&Json::Null, &Scope::default()).map(|value| value.to_string()).map_err(|e| e.to_string())
}

/// Each line is `expression => what jq 1.7 prints`.
const AS_IN_JQ: &str = r#"
{} | .a.b = 1 => {"a":{"b":1}}
null | .a[2] += 1 => {"a":[null,null,1]}
{} | .a.b |= . + 1 | .c //= 5 => {"a":{"b":1},"c":5}
null | setpath(["a", 0]; 1) => {"a":[1]}
4 / 2 => 2
["007", "+1", "-.5", "5.", "00", "01e2"] | map(tonumber) => [7,1,-0.5,5,0,100]
"Zoë Öst" | [scan("\\w+")] => ["Zoë","Öst"]
["É" | test("é"; "i"), test("^.$"), test("\\p{Lu}")] => [true,true,true]
"né à" | [gsub("[éà]"; "_"), match("à").offset] => ["n_ _",3]
["aGk", "aA", "aGk="] | map(@base64d) => ["hi","h","hi"]
[1, 3, 5] | [bsearch(1), bsearch(5), bsearch(4), bsearch(0), ([] | bsearch(1))] => [0,2,-3,-1,-1]
"A" | [test(["a", "i"]), test(["a"]), test("A"; null), match(["a", "i"]).offset] => [true,false,true,0]
7 / 2 => 3.5
0.1 + 0.2 => 0.30000000000000004
9007199254740993 + 2 => 9007199254740995
9007199254740993 == 9007199254740992 => false
[5 % 3, -5 % 3, 5.9 % 3] => [2,-2,2]
[(3.7 | floor), (2.5 | round), (16 | sqrt), pow(2; 10), (-3 | abs)] => [3,3,4,1024,3]
1 == 1.0 and {a: 1, b: 2} == {b: 2, a: 1} => true
[{}, [], "a", 1, true, false, null] | sort => [null,false,true,1,"a",[],{}]
["a", null, 1, true] | join("-") => "a--1-true"
[] | join(",") => ""
[(2 | IN(1, 2)), IN(3, 4; 1, 2)] => [true,false]
[{id: 1}, {id: 2}] | INDEX(.id) => {"1":{"id":1},"2":{"id":2}}
["a\"b", 1, null, true] | @csv => "\"a\"\"b\",1,,true"
["a\tb", "c\\"] | @tsv => "a\\tb\tc\\\\"
@json "x\([1, "a"])" => "x[1,\"a\"]"
"a b&c" | [@uri, @base64, (@base64 | @base64d), @html, @sh] => ["a%20b%26c","YSBiJmM=","a b&c","a b&amp;c","'a b&c'"]
[0, 1, 2, 3] | del(.[0, 2]) => [1,3]
{a: 1, b: 2, c: 3} | del(.a) => {"b":2,"c":3}
{a: 1} | del(.x.y) => {"a":1}
[1, 2, 3, 4] | del(.[] | select(. % 2 == 0)) => [1,3]
[0, 1, 2, 3] | del(.[1:3]) => [0,3]
[0, 1, 2] | .[1:] = ["x"] => [0,"x"]
[{name: "a", value: false}, {k: "b", v: 2}, {key: 1}] | from_entries => {"a":false,"b":2,"1":null}
{a: 1} | with_entries(.value += 1) => {"a":2}
{a: {b: 1, c: 2}} | pick(.a.b) => {"a":{"b":1}}
{a: {b: 1}} * {a: {c: 2}} => {"a":{"b":1,"c":2}}
[null | .a.b, .[0], .[1:], length, reverse] => [null,null,null,0,[]]
"héllo" | [length, .[1:3], .[-2:], reverse, index("l"), ascii_upcase] => [5,"él","lo","olléh",2,"HéLLO"]
[1, 2, 3] | [.[-1], .[5], .[1.5], index(2), has(3)] => [3,null,2,1,false]
[(1 | ltrimstr("a")), ("ab" | ltrimstr("a"), rtrimstr("b"))] => [1,"b","a"]
["a,b" / ",", ("" | split(",")), "ab" / "", "ab" * 2] => [["a","b"],[],["a","b"],"abab"]
"a1b22" | [test("\\d"), gsub("\\d+"; "-"), [scan("\\d+")], capture("(?<n>b.)")] => [true,"a-b-",["1","22"],{"n":"b2"}]
"éaB" | [match("(?<x>a)(b)"; "i") | .offset, .length, (.captures | map([.offset, .string, .name]))] => [1,2,[[1,"a","x"],[2,"B",null]]]
"a, b,c" | [[splits(", *")], sub("(?<l>[a-z])"; .l + "!"), [match("x*"; "gn")]] => [["a","b","c"],"a!, b,c",[]]
[("1.5" | tonumber), (12 | tostring), ("[1]" | fromjson), ([1] | tojson)] => [1.5,"12",[1],"[1]"]
{a: [1, "xy"]} | [contains({a: ["x"]}), ("x" | inside("xy")), ("a" | in({a: 1}))] => [true,true,true]
[[1, 2], [3]] | [transpose, flatten, add] => [[[1,3],[2,null]],[1,2,3],[1,2,3]]
[{a: 2}, {a: 1}, {a: 2}] | [unique_by(.a), max_by(.a), (group_by(.a) | map(length))] => [[{"a":1},{"a":2}],{"a":2},[1,2]]
{a: [1]} | [[paths], [leaf_paths], keys, (to_entries | length)] => [[["a"],["a",0]],[["a",0]],["a"],1]
[1, [2]] | walk(if type == "number" then . + 1 else . end) => [2,[3]]
[limit(2; range(10))] | reduce .[] as $n (10; . + $n) => 11
"2026-01-02T03:04:05Z" | fromdate | [., todate] => [1767323045,"2026-01-02T03:04:05Z"]
try error("boom") catch . => "boom"
[(1 | .a?), (null // "d"), (false // "d")] => ["d","d"]
${ 1 + 1 } => 2
"#;

#[test]
fn expressions_give_what_jq_gives() {
    for (source, expected) in AS_IN_JQ.lines().filter_map(|line| line.rsplit_once(" => ")) {
        assert_eq!(run(source).as_deref(), Ok(expected), "{source}");
    }
}

#[test]
fn mistakes_are_errors_that_name_the_cause() {
    for (source, cause) in [
        ("1 / 0", "the divisor is zero"),
        ("1 % 0", "the divisor is zero"),
        ("\"a\" | .b", r#"cannot index string ("a") with "b""#),
        ("null | .[]", "cannot iterate over null"),
        ("{(1): 2}", "cannot make an object key of number"),
        ("\"x\" | tonumber", "cannot read a number"),
        ("1, 2", "more than one value"),
    ] {
        assert!(run(source).unwrap_err().contains(cause), "{source}: {:?}", run(source));
    }
}

#[test]
fn a_runaway_expression_is_stopped_even_inside_try() {
    for (source, limit) in [
        ("def f: 1 + f; f", "expressionStack"),
        ("def f: [f]; f", "expressionStack"),
        ("def f: f; f", "expressionSteps"),
        ("try last(repeat(1)) catch 0", "expressionSteps"),
        ("last(range(1e18))", "expressionSteps"),
        ("[range(1e10)]", "expressionSteps"),
        ("null | .[1e12] = 1", "expressionSteps"),
        ("\"x\" * 10000000000", "expressionMemory"),
        ("reduce range(99) as $n (\"x\"; . + .)", "expressionMemory"),
        ("reduce range(99) as $n (1; [., .])", "expressionMemory"),
        ("reduce range(99999) as $n (1; [.])", "nested more than"),
    ] {
        assert!(run(source).unwrap_err().contains(limit), "{source}: {:?}", run(source));
    }
    assert_eq!(run("[range(10000) | {n: .}] | map(.n) | add").unwrap(), "49995000");
}

#[test]
fn comparing_and_searching_pay_for_what_they_look_at() {
    let scope = Scope::new(Bounds { steps: 100_000, ..Bounds::default() });
    let run = |source| Jq::new(source).run(&Json::Null, &scope).map_err(|error| error.to_string());
    for costly in [
        "[range(2000)] as $a | [range(2000)] as $b | any(range(2000); $a != $b)",
        r#"("x" * 1e6) as $a | ("x" * 1e6) as $b | any(range(2000); $a < $b)"#,
        r#""a" * 1e5 | test("(a|b){1,500}c")"#,
        r#"any(range(200) as $n | "a" | test("x{999}\($n)"); .)"#,
    ] {
        assert!(run(costly).unwrap_err().contains("expressionSteps"), "{costly}");
    }
    for cheap in [
        "[range(2000)] as $a | [range(1; 2001)] as $b | all(range(2000); $a != $b)",
        r#"all(range(2000); "ab@cd.ef" | test("^[a-z0-9._]{1,64}@[a-z0-9.]{1,255}$"))"#,
    ] {
        assert_eq!(run(cheap), Ok(true.into()), "{cheap}");
    }
}

#[test]
fn work_past_its_allowance_is_given_up_and_is_no_error_of_the_expression() {
    assert_eq!(meter::within(1000, || run("try ([range(1000)] | add) catch 0")), None);
    assert_eq!(meter::within(1000, || run("[range(10)] | add")), Some(Ok("45".into())));
    assert_eq!(run("[range(1000)] | add").unwrap(), "499500");
}

#[test]
fn checking_refuses_bad_text_and_anything_that_sees_the_outside() {
    for (source, cause) in [
        (".a ==", "it ends where a term should follow"),
        (".a = = 1", "at `=`"),
        ("(.a", "closing parenthesis"),
        (".status == done", "text is `\"done\"`"),
        ("$item", "`$item` is not available here, only $config"),
        ("env", "no function `env`"),
        ("$ENV", "not available"),
        ("now", "no function `now`"),
        ("halt", "no function `halt`"),
        (&"[".repeat(1000), "nested more than"),
        (&["1"; 5000].join("+"), "tokens"),
    ] {
        let error = Jq::new(source).check(&["$config"]).unwrap_err().to_string();
        assert!(error.contains(cause), "{source}: {error}");
    }
    assert_eq!(Jq::new(". as $x | $x + $config").check(&["$config"]), Ok(()));
}

#[test]
fn an_expression_says_which_keys_it_reads_and_writes() {
    let jq =
        Jq::new(r#"{a, b: .x.y[0].z, c: (.list | map(.inner)), "d-e": ($secret.k.v + ."p-q")} + {f: (.g == "h")}"#);
    assert_eq!(
        jq.reads().iter().map(ToString::to_string).collect::<Vec<_>>(),
        [".a", ".x.y", ".list", ".\"p-q\"", ".g"]
    );
    assert_eq!(jq.writes(), ["a", "b", "c", "d-e", "f"]);
    assert_eq!(jq.reads_of("$secret").map(ToString::to_string).collect::<Vec<_>>(), [".k.v"]);
    assert_eq!(jq.comparisons()[0].literal, "h".into());
}

#[test]
fn a_template_keeps_the_type_of_a_lone_expression_and_never_reads_data_as_a_template() {
    let template = json!({"n": "${ .n }", "text": "n=${.n} ${ {a: \"}\\(.n)\"}.a } $${x}", "data": ["${ .t }!", 1]});
    let rendered =
        Template::parse(&template.into()).unwrap().render(&json!({"n": 1, "t": "${.n}"}).into(), &Scope::default());
    assert_eq!(rendered.unwrap(), json!({"n": 1, "text": "n=1 }1 ${x}", "data": ["${.n}!", 1]}).into());
    assert!(Template::parse(&"${ .a".into()).is_err());
}

#[test]
fn size_and_depth_follow_every_change() {
    let source = r#"{a: [1, 22, {b: "xyz"}], c: null} | .a[2].d = [[true]] | .e = {} | del(.a[2].d) | .a += [333]"#;
    let value = Jq::new(source).run(&Json::Null, &Scope::default()).unwrap();
    assert_eq!((value.size(), value.depth()), (value.to_string().len(), 3));
}

#[test]
fn an_object_of_any_size_keeps_its_keys_once_and_in_order() {
    let mut chance = fastrand::Rng::with_seed(1);
    for keys in [3, 14, 60] {
        let mut object = Object::default();
        let mut expected = serde_json::Map::new();
        let mut written = Vec::new();
        for value in 0..500u32 {
            let key = "k".repeat(chance.usize(..keys));
            if chance.u8(..3) == 0 {
                assert_eq!(object.remove(&key), expected.shift_remove(&key).map(Json::from));
            } else {
                object.insert(&*key, value);
                expected.insert(key.clone(), value.into());
            }
            assert_eq!(to_json(&object), to_json(&expected));
            assert_eq!(object.size(), to_json(&expected).len());

            written.push(format!("\"{key}\": {value}"));
            let text = format!("{{{}}}", written[written.len().saturating_sub(keys)..].join(","));
            let read: Json = from_slice(text.as_bytes(), 1).unwrap();
            let expected = text.parse::<serde_json::Value>().unwrap().to_string();
            assert_eq!((read.size(), read.to_string()), (expected.len(), expected));
        }
    }
}

#[test]
fn appending_to_a_shared_list_leaves_every_earlier_one_as_it_was() {
    let mut chance = fastrand::Rng::with_seed(1);
    let mut lists = vec![(List::default(), Vec::new())];
    for item in 0..1500usize {
        let (mut list, mut items) = lists[lists.len().saturating_sub(chance.usize(1..3))].clone();
        list.push(item.into());
        items.push(Json::from(item));
        if chance.u8(..40) == 0 {
            assert_eq!(&list[..], items);
        }
        lists.push((list, items));
    }
    for (list, items) in lists {
        assert_eq!((list.len(), list.get(items.len() / 2)), (items.len(), items.get(items.len() / 2)));
        assert_eq!(Json::from(list.clone()).size(), Json::from(List::from(items.clone())).size());
        assert_eq!(list.into_vec(), items);
    }
}

#[test]
fn json_from_outside_may_have_a_byte_order_mark_but_not_too_many_levels() {
    assert_eq!(from_slice::<Json>("\u{feff}[\"[[\\\"[\"]\r\n".as_bytes(), 1).unwrap(), json!(["[[\"["]).into());
    let error = from_slice::<Json>("[".repeat(100_000).as_bytes(), 128).unwrap_err().to_string();
    assert!(error.contains("100000 deep; the limit is 128"), "{error}");
}

/// A pipe keeps an expression from the shortcut that simple ones take.
#[test]
fn simple_expressions_give_what_the_full_interpreter_does() {
    let atoms = [
        ".",
        ".a",
        ".a.b",
        ".a.b?",
        ".[\"c\"]",
        "null",
        "true",
        "false",
        "1",
        "\"x\"",
        "{a, \"c\"}",
        "{z: .a.b, a: 1, z: .c}",
        "{}",
    ];
    let inputs =
        [json!(null), json!([1]), json!({"a": 1.0, "c": "x"}), json!({"a": {"b": false}, "c": [null]})].map(Json::from);
    for (left, right) in atoms.iter().flat_map(|left| atoms.map(|right| (left, right))) {
        for source in
            ["==", "<", ">=", "and", "or"].map(|operator| format!("{{it: ({left} {operator} {right}), left: {left}}}"))
        {
            let both = [Jq::new(&source), Jq::new(&format!(". | {source}"))];
            for input in &inputs {
                let [quick, full] =
                    both.each_ref().map(|jq| jq.run(input, &Scope::default()).map(|value| value.to_string()));
                assert_eq!(quick, full, "{source} on {input}");
            }
        }
    }
}
