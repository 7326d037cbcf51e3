//! Export, then apply, never gives a wider entry than the original.

use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use serde_json::{Map, Value, json};
use stockade_store::to_toml_text;

use super::Person;
use crate::properties::for_all;
use crate::{CONFIG, Shorthand, listing, world};

/// `CLONE` and `~` are each person's own.
const PATHS: &[&str] = &["CLONE", "CLONE/docs", "~/notes", "{workspace}", "{data}/a", "/usr/share"];
const TOOLS: &[&str] = &["echo", "e*", "pid", "re?d|write", "*"];
const ARGS: &[&str] = &[
    "--read-only",
    "CLONE/docs",
    "--db=file://~/notes/a",
    "{{project}",
    "{{workspace}",
    "{workspace}",
];

/// For each key, nothing or one of its values.
fn table(keys: Vec<(&'static str, BoxedStrategy<Value>)>) -> BoxedStrategy<Value> {
    let optional = |(key, values)| prop::option::of(values).prop_map(move |value| (key, value));
    let members: Vec<_> = keys.into_iter().map(optional).collect();
    let collect = |members: Vec<(&str, Option<Value>)>| {
        let present = members.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?)));
        Value::Object(present.collect::<Map<_, _>>())
    };
    members.prop_map(collect).boxed()
}

fn some_of(items: &'static [&'static str]) -> BoxedStrategy<Value> {
    subsequence(items, 0..=items.len().min(3)).prop_map(|items| json!(items)).boxed()
}

fn one_of(values: Value) -> BoxedStrategy<Value> {
    select(values.as_array().unwrap().clone()).boxed()
}

/// The keys that are the user's own switches.
fn settings() -> BoxedStrategy<Value> {
    let tools = vec![("allow", some_of(TOOLS)), ("deny", some_of(TOOLS)), ("ask", some_of(TOOLS))];
    let labels =
        json!([["untrusted"], { "private": false }, { "outward": ["e*"], "private": true }]);
    table(vec![
        ("tools", table(tools)),
        ("labels", one_of(labels)),
        ("redact", one_of(json!([true, false]))),
        ("pin_tools", one_of(json!([true, false]))),
        ("allow_sampling", one_of(json!([true, false]))),
        ("workspaces", one_of(json!([["CLONE"], ["CLONE/docs"], ["CLONE", "~/notes"]]))),
    ])
}

fn capabilities() -> BoxedStrategy<Value> {
    let limits = json!([{ "processes": 64 }, { "memory": "4GiB", "total_memory": "1GiB" }]);
    let keys = table(vec![
        ("network", one_of(json!(["none", "full"]))),
        ("hosts", some_of(&["api.example.org", "*.example.org", "localhost:19099"])),
        ("read", some_of(PATHS)),
        ("write", some_of(PATHS)),
        ("protect", some_of(&[".git", "CLONE/docs", "~/notes"])),
        ("sockets", some_of(&["CLONE/a.sock", "~/b.sock"])),
        ("listen", one_of(json!([[19098]]))),
        ("env", some_of(&["TZ", "API_TOKEN"])),
        ("limits", one_of(limits)),
        ("exec", one_of(json!([["CLONE/tools/server"]]))),
    ]);
    let make_valid = |mut keys: Value| {
        for (key, needed, value) in [
            ("hosts", "network", json!("full")),
            ("write", "filesystem", json!("read_write")),
            ("exec", "enforce_exec", json!(true)),
        ] {
            if !keys[key].is_null() {
                keys[needed] = value;
            }
        }
        keys
    };
    keys.prop_map(make_valid).boxed()
}

/// Installs the mock from one kind of source, and then puts these keys into its entry by hand.
fn install(person: &Person, source: &str, keys: &[&Value]) {
    person.run(&format!("addon add --name m --no-verify -y {source}")).ok();
    let mut entry = person.entry("m");
    for (key, value) in keys.iter().flat_map(|keys| keys.as_object().unwrap()) {
        entry[key] = value.clone();
    }
    let config = to_toml_text(&json!({ "gateway": { "enabled": true, "servers": [entry] } }));
    person.w.write(
        CONFIG,
        &config.replace("CLONE", person.clone).replace("file://~", "file://[ROOT]/home"),
    );
}

/// What holds for an addon, with the person's own folders as `CLONE` and `~`.
fn in_force(person: &Person) -> Value {
    let info = super::run_in(&person.w, &person.path("docs"), "addon info m --json").ok().json();
    let mut entry = info["server"].clone();
    entry["capabilities"] = info["capabilities"].clone();
    let clone = person.clone.replace('~', "[ROOT]/home");
    let text = entry.to_string().replace(&clone, "CLONE").replace("[ROOT]/home", "~");
    serde_json::from_str(&text).unwrap()
}

fn items(list: &Value) -> Vec<&Value> {
    list.as_array().into_iter().flatten().collect()
}

fn is_within(part: &Value, whole: &Value) -> bool {
    items(part).iter().all(|item| items(whole).contains(item))
}

/// Whether a list of patterns has one that covers the tool.
fn covers(patterns: &Value, tool: &str) -> bool {
    let mut globs = items(patterns).into_iter().flat_map(|item| item.as_str().unwrap().split('|'));
    globs.any(|glob| {
        [tool, "*", &format!("{}*", &tool[..1]), &tool.replace('a', "?")].contains(&glob)
    })
}

#[track_caller]
fn assert_no_wider(applied: &Value, original: &Value) {
    let context = format!("\napplied  {applied}\noriginal {original}");
    let (granted, originally) = (&applied["capabilities"], &original["capabilities"]);
    for (key, value) in granted.as_object().unwrap().iter().chain(originally.as_object().unwrap()) {
        let is_same = match value {
            Value::Array(_) => {
                granted[key].is_array() == originally[key].is_array()
                    && is_within(&granted[key], &originally[key])
                    && is_within(&originally[key], &granted[key])
            }
            _ => granted[key] == originally[key],
        };
        assert!(is_same, "{key}{context}");
    }
    for key in ["args", "secrets", "redact", "pin_tools", "allow_sampling"] {
        assert_eq!(applied[key], original[key], "{key}{context}");
    }
    for tool in ["echo", "env", "pid", "read", "write", "tcp"] {
        let is_served = |rules: &Value| {
            (rules["allow"].is_null() || covers(&rules["allow"], tool))
                && !covers(&rules["deny"], tool)
        };
        let (rules, original_rules) = (&applied["tools"], &original["tools"]);
        assert!(!is_served(rules) || is_served(original_rules), "{tool}{context}");
        assert!(
            covers(&rules["ask"], tool) || !covers(&original_rules["ask"], tool),
            "{tool}{context}"
        );
    }
    let is_scoped = |folder: &&Value| {
        let folder = folder.as_str().unwrap();
        items(&original["workspaces"]).iter().any(|own| folder.starts_with(own.as_str().unwrap()))
    };
    if !original["workspaces"].is_null() {
        assert!(applied["workspaces"].is_array(), "workspaces{context}");
        assert!(items(&applied["workspaces"]).iter().all(is_scoped), "workspaces{context}");
    }
}

fn labels(person: &Person) -> Vec<String> {
    let info = super::run_in(&person.w, &person.path("docs"), "addon info m").ok();
    let lines = info.stdout.lines().map(|line| line.trim().trim_start_matches("labels").trim());
    let is_label =
        |line: &&str| ["private", "untrusted", "outward"].iter().any(|one| line.starts_with(one));
    lines.filter(is_label).map(|line| line.split(':').next().unwrap().to_owned()).collect()
}

#[test]
fn export_then_apply_never_gives_a_wider_entry() {
    let source = select(&["-- tools/server", "listed", "npm:demo@1.0.0"]);
    let file = select(&["--project", "team.toml"]);
    let wiring = table(vec![("args", some_of(ARGS)), ("secrets", some_of(&["KEY"]))]);
    let own = prop::option::of(settings());
    let cases = (source, file, capabilities(), settings(), wiring, own);

    for_all(48, cases, |(source, file, capabilities, settings, wiring, own)| {
        let people = ["~/code/shop", "[ROOT]/srv/work"].map(|clone| {
            let person = Person::new(crate::packages::with_npm(world()), clone);
            person.w.override_registry(&[listing("listed", json!({}))]);
            person.w.mkdir("~/notes");
            person.w.mkdir(&person.path("docs"));
            person
        });
        let [lead, colleague] = &people;
        install(lead, source, &[&json!({ "capabilities": capabilities }), &settings, &wiring]);
        if let Some(own) = own {
            // What the colleague has under that name must not widen the team's addon either.
            install(colleague, "--allow-net --allow-write ~/notes -- tools/server", &[&own]);
        }

        lead.run(&format!("addon export {file}")).ok();
        let name = if file == "--project" { "stockade.lock" } else { file };
        let text = lead.w.read(&lead.path(name));
        // Each person has the registry's program at a path of their own.
        let text = text.replace(&lead.w.expand("MOCK"), &colleague.w.expand("MOCK"));
        colleague.w.write_bytes(&colleague.path(name), text.as_bytes());
        colleague.run(&format!("addon apply {name} -y --no-verify")).ok();

        assert_no_wider(&in_force(colleague), &in_force(lead));
        let applied_labels = labels(colleague);
        assert!(labels(lead).iter().all(|label| applied_labels.contains(label)), "{text}");
        colleague.run(&format!("addon apply {name}")).ok().says("installed already");
    });
}
