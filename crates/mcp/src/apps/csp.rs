//! Finds each content security policy that a client could apply to a page, and rewrites its sources.
//!
//! Every member that some parser could take for a policy is rewritten, so a key that is repeated,
//! escaped or in another case hides none.

use serde_json::json;
use stockade_json::{Object, could_be_read_as, elements, string};

/// The members that lead from a result to the objects whose `_meta` a client reads.
const CONTAINERS: [&str; 6] =
    ["contents", "content", "resource", "resources", "resourceTemplates", "messages"];
/// The longest way is `messages`, `content`, `resource`.
const MAX_CONTAINER_DEPTH: usize = 3;
/// Some hosts also read `meta`, since the Python SDK once wrote that.
const META_KEYS: [&str; 2] = ["_meta", "meta"];
const FLAT_POLICY_KEYS: [&str; 2] = ["ui/csp", "openai/widgetCSP"];
/// JavaScript that copies an object key by key, as zod 4.1 does, makes this member's own members
/// those of the copy.
const PROTOTYPE_KEY: &str = "__proto__";

/// Returns the sources that take the place of one source.
pub type Rewrite<'a> = dyn FnMut(&str) -> Vec<String> + 'a;

/// Whether some string of this JSON could be read as ending in `sp`, as each policy's key does.
/// This is quick enough to ask of every answer.
pub fn may_be_in(json: &str) -> bool {
    let bytes = json.as_bytes();
    memchr::memchr_iter(b'"', bytes).any(|quote| match &bytes[..quote] {
        // The last byte of an `s`, of an `ſ`, or of an escape for either.
        [.., b's' | b'S' | 0xBF | b'3' | b'f' | b'F', b'p' | b'P'] => true,
        before => before.ends_with(br"\u0070") || before.ends_with(br"\u0050"),
    })
}

/// A result, a listed resource or a tool with its policies rewritten. `None` if nothing changes.
pub fn rewritten(json: &str, rewrite: &mut Rewrite<'_>) -> Option<String> {
    in_holder(json, 0, rewrite)
}

fn in_holder(json: &str, depth: usize, rewrite: &mut Rewrite<'_>) -> Option<String> {
    map_members(json, |key, value| {
        if is_one_of(key, &META_KEYS) {
            in_meta(value, rewrite)
        } else if is_one_of(key, &CONTAINERS) && depth < MAX_CONTAINER_DEPTH {
            map_each(value, |holder| in_holder(holder, depth + 1, rewrite))
        } else {
            None
        }
    })
}

fn in_meta(meta: &str, rewrite: &mut Rewrite<'_>) -> Option<String> {
    map_members(meta, |key, value| {
        if is_one_of(key, &FLAT_POLICY_KEYS) {
            return in_policy(value, rewrite);
        }
        if !could_be_read_as(key, "ui") {
            return None;
        }
        map_members(value, |key, policy| {
            if could_be_read_as(key, "csp") { in_policy(policy, rewrite) } else { None }
        })
    })
}

/// Each member counts as a list of sources, so that a list which is new to Stockade is held too.
fn in_policy(policy: &str, rewrite: &mut Rewrite<'_>) -> Option<String> {
    if policy == "null" {
        return None;
    }
    if Object::parse(policy).is_err() {
        return Some("{}".to_owned());
    }
    map_members(policy, |_, list| in_list(list, rewrite))
}

fn in_list(list: &str, rewrite: &mut Rewrite<'_>) -> Option<String> {
    if matches!(list, "null" | "true" | "false") {
        return None;
    }
    let mut kept = Vec::new();
    // A client may spread a lone string into its letters, and `*` is a source.
    let mut has_changed = !list.starts_with('[');
    for raw in elements(list).unwrap_or(vec![list]) {
        let Some(source) = string(raw) else {
            has_changed = true;
            continue;
        };
        let replacements = rewrite(&source);
        has_changed |= replacements != [&*source];
        kept.extend(replacements);
    }
    has_changed.then(|| json!(kept).to_string())
}

fn is_one_of(key: &str, known: &[&str]) -> bool {
    known.iter().any(|known| could_be_read_as(key, known))
}

/// An object with each value replaced for which `change` returns one. `None` if it returns none.
fn map_members(json: &str, mut change: impl FnMut(&str, &str) -> Option<String>) -> Option<String> {
    let object = Object::parse(json).ok()?;
    let mut changes = Vec::new();
    for (key, value) in object.members() {
        changes.push(if key == PROTOTYPE_KEY { Some("{}".to_owned()) } else { change(key, value) });
    }
    if changes.iter().all(Option::is_none) {
        return None;
    }
    let mut changed = Object::default();
    for ((key, value), new) in object.members().zip(&changes) {
        changed.push(key, new.as_deref().unwrap_or(value));
    }
    Some(changed.to_string())
}

/// Like [`map_members`], for an array's elements, or for one value that stands in an array's place.
fn map_each(json: &str, mut change: impl FnMut(&str) -> Option<String>) -> Option<String> {
    let Ok(all) = elements(json) else { return change(json) };
    let changes: Vec<_> = all.iter().map(|element| change(element)).collect();
    if changes.iter().all(Option::is_none) {
        return None;
    }
    let changed = all.iter().zip(&changes).map(|(old, new)| new.as_deref().unwrap_or(old));
    Some(format!("[{}]", changed.collect::<Vec<_>>().join(",")))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cut(json: &str) -> Option<String> {
        let mut rewrite =
            |source: &str| Vec::from_iter((source == "ok").then(|| source.to_owned()));
        if may_be_in(json) { rewritten(json, &mut rewrite) } else { None }
    }

    #[test]
    fn no_spelling_and_no_place_hides_a_policy() {
        let metas = [
            r#""_meta":{"ui":{"csp":{"connectDomains":["ok","bad"]}}}"#,
            r#""meta":{"UI":{"cSP" : {"newDomains":["ok",["bad"]]}}}"#,
            r#""\u005fmeta":{"ui":{"cs\u0070":{"a":["ok"],"b":"bad"}}}"#,
            r#""_meta":{"ui":{"c\u0073p":{"a":["ok","bad"]}}}"#,
            r#""_meta":{"ui":{"cſp":{"a":["ok","bad"]}}}"#,
            r#""_meta":{"ui":{"csp":{"a":["bad"],"a":["ok"]},"csp":"bad"}},"_meta":{}"#,
            r#""_meta":{"openai/widgetCSP":{"connect_domains":["bad","ok"]}}"#,
            r#""_meta":{"\ud800":1,"ui":{"csp":{"a":["ok","bad\ud800"]}}}"#,
            r#""__proto__":{"_meta":{"ui":{"csp":{"a":["bad"]}}}},"name":"ok""#,
            r#""_meta":{"ui":{"__proto__":{"csp":{"a":["bad"]}},"domain":"ok"}}"#,
        ];
        let places = [
            "{META}",
            r#"{"contents":[{},{META}]}"#,
            r#"{"resourceTemplates":[{META}]}"#,
            r#"{"messages":[{"content":{"resource":{META}}}]}"#,
        ];
        for place in places {
            for meta in metas {
                let json = place.replace("META", meta);
                let cut = cut(&json).unwrap_or_else(|| panic!("{json}"));
                assert!(cut.contains("\"ok\"") && !cut.contains("bad"), "{cut}");
            }
        }
    }

    #[test]
    fn a_lone_source_is_put_in_a_list() {
        let cut = cut(r#"{"_meta":{"ui/csp":{"a":"ok"}}}"#).unwrap();
        assert_eq!(cut, r#"{"_meta":{"ui/csp":{"a":["ok"]}}}"#);
    }

    #[test]
    fn what_needs_no_change_is_left_as_it_is() {
        assert_eq!(cut(r#"{"_meta": {"ui": {"csp": {"connectDomains": ["ok"]}}}}"#), None);
        assert_eq!(cut(r#"{"structuredContent":{"_meta":{"ui":{"csp":{"a":["bad"]}}}}}"#), None);
    }
}
