//! Whatever bytes an addon answers, what reaches the client has passed masking and the checks on
//! questions, or the call fails.
//!
//! The client's side is read here by `serde_json`, and in the most trusting way: every value of a
//! repeated key counts, and so does a key in another case.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde::de::{Deserialize, Deserializer, MapAccess};
use serde_json::json;
use serde_json::value::RawValue;
use stockade_mcp::revision::Era;

use super::rig::{Rig, SECRET, on_paused_clock};

const SEED: u64 = 0x5EED;
const CASES: u32 = 2000;
const LABEL: &str = "[addon m] ";
/// Stands for the id of the call, in the addon's line.
const ID: &str = "$ID";

#[derive(Debug, Clone)]
struct Case {
    client: Era,
    addon: Era,
    method: &'static str,
    line: String,
    mutations: Vec<Mutation>,
}

#[derive(Debug, Clone)]
enum Mutation {
    Insert(Index, u8),
    Remove(Index),
}

/// What a case came to. The test counts these, to show that its cases get past the parser.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Seen {
    Masked,
    Labelled,
    SamplingRefused,
    Unreadable,
    Broken,
    Unanswered,
}

#[test]
fn what_reaches_the_client_is_masked_and_checked_or_the_call_fails() {
    let config = Config {
        cases: CASES,
        rng_seed: RngSeed::Fixed(SEED),
        failure_persistence: None,
        ..Config::default()
    };
    let counts = RefCell::new(BTreeMap::<Seen, u32>::new());
    let outcome = TestRunner::new(config).run(&cases(), |case| {
        for line in on_paused_clock(play(&case, "")) {
            check(&line, case.method)?;
            for seen in seen_in(&line) {
                *counts.borrow_mut().entry(seen).or_default() += 1;
            }
        }
        Ok(())
    });
    if let Err(failure) = outcome {
        panic!("{failure}");
    }
    let counts = counts.into_inner();
    assert!(counts.len() == 6 && counts.values().all(|count| *count >= 20), "{counts:?}");
}

#[test]
fn the_check_notices_sampling_where_it_is_granted_and_a_secret_where_masking_is_off() {
    let asking = format!(
        r#"{{"id":{ID},"result":{{"\ud800":0,"resultType":"input_required",
        "inputRequests":{{"a":{{"method":"sampling/createMessage","params":{{}}}}}}}}}}"#
    );
    for client in [Era::Legacy, Era::Modern] {
        let line = asking.replace('\n', "");
        let case =
            Case { client, addon: Era::Modern, method: "tools/call", line, mutations: vec![] };
        let passes = |keys| {
            on_paused_clock(play(&case, keys)).iter().all(|line| check(line, case.method).is_ok())
        };
        assert!(passes(""));
        assert!(!passes("allow_sampling = true"));
    }
    let leak = json!({ "id": 1, "error": {}, "result": { "nextCursor": SECRET } }).to_string();
    assert!(check(&leak, "tools/call").is_err());
}

/// Makes one request, has the addon write the case's line, and returns all that the client gets.
async fn play(case: &Case, entry_keys: &str) -> Vec<String> {
    let mut rig = Rig::new(case.client, entry_keys);
    let params = match case.method {
        "tools/call" => json!({ "name": "m__t", "_meta": { "progressToken": "mine" } }),
        "prompts/get" => json!({ "name": "m__p" }),
        _ => json!({ "uri": "note://a" }),
    };
    rig.send(&json!({ "id": "call", "method": case.method, "params": params }));
    let mut process = rig.started_process(case.addon).await;
    let request = process.expect(case.method).await;
    let mut line = case.line.replace(ID, &request["id"].to_string()).into_bytes();
    for mutation in &case.mutations {
        match mutation {
            Mutation::Insert(at, byte) => line.insert(at.index(line.len()), *byte),
            Mutation::Remove(at) => _ = line.remove(at.index(line.len())),
        }
    }
    process.write(&line).await;

    // The addon says nothing more, so a call that is still open times out.
    let mut lines = Vec::new();
    loop {
        // `serde_json` refuses half a surrogate pair, which other parsers take.
        lines.push(rig.next_line().await.replace("\\ud8", "\\u00"));
        let message = Json(&lines[lines.len() - 1]);
        match (&message.all("id")[..], message.all("method").is_empty()) {
            ([id], true) if id.0 == r#""call""# => return lines,
            ([id], false) => {
                let id: u64 = id.0.parse().unwrap();
                rig.send(&json!({ "id": id, "result": {} }));
            }
            _ => {}
        }
    }
}

fn check(line: &str, method: &str) -> Result<(), TestCaseError> {
    prop_assert!(serde_json::from_str::<&RawValue>(line).is_ok(), "not JSON: {}", line);
    let message = Json(line);

    // Only these two strings, which go back to the addon alone, may be left unmasked.
    let mut allowed_secrets = 0;
    for result in message.all("result") {
        let asks = result.all("resultType").iter().any(|kind| kind.is("input_required"));
        let opaque_key = match method {
            _ if asks => "requestState",
            "resources/list" => "nextCursor",
            _ => continue,
        };
        if let Some(opaque) = result.exact(opaque_key).filter(|value| value.text().is_some()) {
            allowed_secrets += opaque.secrets();
        }
    }
    prop_assert!(message.secrets() <= allowed_secrets, "a secret got through: {}", line);

    let mut questions = message.path(&["result", "inputRequests", "*"]);
    if !message.all("id").is_empty() {
        questions.push(message);
    }
    let mut elicitations = message.path(&["error", "data", "elicitations", "*"]);
    for question in questions {
        for method in question.all("method") {
            if method.is("elicitation/create") {
                prop_assert!(!question.all("params").is_empty(), "no label: {}", line);
                elicitations.extend(question.all("params"));
            } else {
                prop_assert!(method.is("roots/list"), "a question got through: {}", line);
            }
        }
    }
    for elicitation in elicitations {
        let messages = elicitation.all("message");
        let is_labelled = |message: &Json<'_>| message.text().is_some_and(|m| m.starts_with(LABEL));
        prop_assert!(
            !messages.is_empty() && messages.iter().all(is_labelled),
            "no label: {}",
            line
        );
    }
    Ok(())
}

fn seen_in(line: &str) -> impl Iterator<Item = Seen> {
    let signs = [
        ("[REDACTED:", Seen::Masked),
        (LABEL, Seen::Labelled),
        ("--allow-sampling", Seen::SamplingRefused),
        ("cannot check", Seen::Unreadable),
        ("gave an answer that", Seen::Broken),
        ("did not answer", Seen::Unanswered),
    ];
    signs.into_iter().filter(|(sign, _)| line.contains(sign)).map(|(_, seen)| seen)
}

/// One valid JSON value.
#[derive(Clone, Copy)]
struct Json<'a>(&'a str);

impl<'a> Json<'a> {
    /// An object's members with every repeated key, or an array's elements under empty keys.
    fn children(self) -> Vec<(String, Self)> {
        if let Ok(elements) = serde_json::from_str::<Vec<&RawValue>>(self.0) {
            return elements.into_iter().map(|raw| (String::new(), Json(raw.get()))).collect();
        }
        match serde_json::from_str::<Members<'_>>(self.0) {
            Ok(members) => members.0,
            Err(error) if self.0.starts_with('{') => panic!("{error}: {}", self.0),
            Err(_) => Vec::new(),
        }
    }

    /// Every value that some parser could find under the key. `*` is any key.
    fn all(self, key: &str) -> Vec<Self> {
        let matches = |other: &str| key == "*" || other.to_uppercase() == key.to_uppercase();
        self.children()
            .into_iter()
            .filter(|(key, _)| matches(key))
            .map(|(_, value)| value)
            .collect()
    }

    fn exact(self, key: &str) -> Option<Self> {
        Some(self.children().into_iter().find(|(other, _)| other == key)?.1)
    }

    fn path(self, keys: &[&str]) -> Vec<Self> {
        let [key, rest @ ..] = keys else { return vec![self] };
        self.all(key).into_iter().flat_map(|value| value.path(rest)).collect()
    }

    fn text(self) -> Option<String> {
        serde_json::from_str(self.0).ok()
    }

    fn is(self, text: &str) -> bool {
        self.text().is_some_and(|own| own == text)
    }

    /// How many of the strings in here, keys too, hold the secret once they are decoded.
    fn secrets(self) -> usize {
        let own = usize::from(self.text().is_some_and(|text| text.contains(SECRET)));
        let children = self.children().into_iter();
        own + children
            .map(|(key, value)| usize::from(key.contains(SECRET)) + value.secrets())
            .sum::<usize>()
    }
}

struct Members<'a>(Vec<(String, Json<'a>)>);

impl<'de> Deserialize<'de> for Members<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Members(Vec::new()))
    }
}

impl<'de> serde::de::Visitor<'de> for Members<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((key, value)) = map.next_entry::<String, &RawValue>()? {
            self.0.push((key, Json(value.get())));
        }
        Ok(self)
    }
}

// What an addon may write.

type Text = BoxedStrategy<String>;

fn cases() -> impl Strategy<Value = Case> {
    let era = || select(vec![Era::Legacy, Era::Modern]);
    let method = select(vec!["tools/call", "prompts/get", "resources/read", "resources/list"]);
    let mutation = prop_oneof![
        (any::<Index>(), select(&b"\"\\{}[],:\n\r \x00\xFFu0e"[..]))
            .prop_map(|(at, byte)| Mutation::Insert(at, byte)),
        any::<Index>().prop_map(Mutation::Remove),
    ];
    let mutations = prop_oneof![4 => Just(Vec::new()), 1 => prop::collection::vec(mutation, 1..3)];
    (era(), era(), method, line(), mutations).prop_map(
        |(client, addon, method, line, mutations)| Case { client, addon, method, line, mutations },
    )
}

fn line() -> Text {
    let id = || member("id", one_of(&[ID, "\"$ID\""]));
    let version =
        || member("jsonrpc", prop_oneof![4 => one_of(&["\"2.0\""]), 1 => value()].boxed());
    let response = prop_oneof![
        6 => object(vec![id(), member("result", result())], vec![version(), member("error", one_of(&["null"]))]),
        2 => object(vec![id(), member("error", error())], vec![version(), member("result", result()), member("params", params())]),
    ];
    let request =
        object(vec![id(), member("method", method()), member("params", params())], vec![]);
    let notification = object(
        vec![
            member("method", one_of(&["\"notifications/progress\"", "\"notifications/message\""])),
            member(
                "params",
                object(
                    vec![
                        member("progressToken", one_of(&[ID])),
                        member("level", one_of(&["\"error\""])),
                    ],
                    vec![member("message", value())],
                ),
            ),
        ],
        vec![member("result", result())],
    );
    let message = prop_oneof![8 => response, 1 => request, 1 => notification];
    let banner = prop_oneof![9 => Just(""), 1 => select(vec!["ready ", "\u{FEFF}", "{\"a\":1}\r"])];
    (banner, message).prop_map(|(banner, message)| format!("{banner}{message}")).boxed()
}

fn result() -> Text {
    let question = object(vec![member("method", method())], vec![member("params", params())]);
    let questions = object(vec![member("a", question.clone())], vec![member("b", question)]);
    let kind = one_of(&["\"input_required\"", "\"input\\u005frequired\"", "\"complete\""]);
    let asking =
        vec![member("resultType", kind.clone()), member("inputRequests", questions.clone())];
    let optional = vec![
        member("resultType", kind),
        member("inputRequests", prop_oneof![questions, value()].boxed()),
        member("requestState", value()),
        member("nextCursor", value()),
        member("content", value()),
        member("isError", one_of(&["true"])),
    ];
    prop_oneof![4 => object(asking, optional.clone()), 4 => object(vec![], optional), 1 => value()]
        .boxed()
}

fn error() -> Text {
    let code = one_of(&["-32042", "-32042.0", "-3.2042e4", "-31000", "1"]);
    let list = params().prop_map(|params| format!("[{params}]")).boxed();
    let data =
        object(vec![member("elicitations", list.clone())], vec![member("elicitations", list)]);
    object(
        vec![member("code", code), member("data", data.clone())],
        vec![member("message", value()), member("data", data)],
    )
}

fn method() -> Text {
    one_of(&[
        "\"sampling/createMessage\"",
        "\"sampling\\/createMessage\"",
        "\"elicitation/create\"",
        "\"elicitation/create\"",
        "\"roots/list\"",
        "\"tasks/get\"",
    ])
}

fn params() -> Text {
    object(vec![member("message", value())], vec![member("message", value())])
}

/// Any value, often with the secret in it.
fn value() -> Text {
    let escaped = format!("\\u{:04x}{}", SECRET.as_bytes()[0], &SECRET[1..]);
    select(vec![
        format!("\"{SECRET}\""),
        format!("\"a \\ud800{escaped}\\n\""),
        format!("{{\"{SECRET}\":[\"{escaped}\"]}}"),
        "\"plain\"".to_owned(),
        "1e999".to_owned(),
        "null".to_owned(),
    ])
    .boxed()
}

fn one_of(texts: &[&str]) -> Text {
    select(texts.iter().map(|text| (*text).to_owned()).collect::<Vec<_>>()).boxed()
}

/// A member whose key is now and then spelled in a way that only some parsers take for the same.
fn member(key: &'static str, value: Text) -> Text {
    let escaped = format!("\\u{:04x}{}", key.as_bytes()[0], &key[1..]);
    let key = prop_oneof![
        30 => Just(key.to_owned()),
        2 => Just(escaped),
        1 => Just(key.to_uppercase()),
        1 => Just(key.replace('s', "ſ")),
    ];
    (key, value).prop_map(|(key, value)| format!("\"{key}\":{value}")).boxed()
}

/// An object with all of `required`, some of `optional` and perhaps an odd member, in any order.
fn object(required: Vec<Text>, mut optional: Vec<Text>) -> Text {
    let odd_key = select(vec!["\\ud800", "extra"]);
    optional.push((odd_key, value()).prop_map(|(key, value)| format!("\"{key}\":{value}")).boxed());
    let optional: Vec<_> =
        optional.into_iter().map(|one| prop::option::weighted(0.25, one)).collect();
    let members = (required, optional).prop_map(|(mut members, optional)| {
        members.extend(optional.into_iter().flatten());
        members
    });
    members.prop_shuffle().prop_map(|members| format!("{{{}}}", members.join(","))).boxed()
}
