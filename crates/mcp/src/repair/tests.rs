use std::borrow::Cow;

use serde_json::{Value, json};

use super::*;
use crate::revision::Era;
use crate::translate::tool_for_legacy;

const TOOL: Kind = Kind::Tool(Era::Legacy);

fn repaired(kind: Kind, item: &Value) -> Option<Value> {
    let text = item.to_string();
    let Repaired { json, note } = definition(kind, &text);
    assert_eq!(note.is_none(), json.as_deref() == Some(&text), "{text}");
    let json = json?;
    assert_eq!(definition(kind, &json).note, None, "a repair is final");
    Some(serde_json::from_str(&json).unwrap())
}

fn keeps_output(schema: &Value) -> bool {
    let tool = json!({ "name": "t", "outputSchema": schema });
    repaired(TOOL, &tool).unwrap().get("outputSchema").is_some()
}

#[test]
fn a_healthy_definition_is_not_rewritten() {
    let tool = r##"{ "name":"t", "x":1.10, "title":"\u00e9\ud83d\ude00", "icons":[],
        "inputSchema":{"type":"object","required":[],"properties":{"a":{"type":"whatever"}}},
        "outputSchema":{"type":"object","properties":{"id":{"$ref":"#"}}} }"##;
    assert!(matches!(definition(TOOL, tool).json, Some(Cow::Borrowed(same)) if same == tool));
}

#[test]
fn an_input_schema_is_repaired_or_costs_its_tool() {
    let input = |schema| {
        let tool = repaired(TOOL, &json!({ "name": "t", "inputSchema": schema }))?;
        Some(tool["inputSchema"].clone())
    };
    for empty in [json!(null), json!({}), json!([]), json!(true), json!({ "type": ["object"] })] {
        assert_eq!(input(empty), Some(json!({ "type": "object" })));
    }
    assert_eq!(
        input(json!({ "properties": { "a": true, "b": false, "c": "string" }, "required": "a" })),
        Some(json!({
            "type": "object",
            "properties": { "a": {}, "b": { "not": {} }, "c": { "type": "string" } },
            "required": ["a"],
        }))
    );
    for bad in [json!(false), json!("{}"), json!({ "type": "array" }), json!({ "properties": [1] })]
    {
        assert_eq!(input(bad), None);
    }
}

#[test]
fn texts_that_were_scanned_apart_are_not_joined() {
    let prompt =
        |description| repaired(Kind::Prompt, &json!({ "name": "p", "description": description }));
    assert_eq!(prompt(json!(["a"])), Some(json!({ "name": "p", "description": "a" })));
    assert_eq!(prompt(json!(["a", "b"])), Some(json!({ "name": "p" })));
}

#[test]
fn a_time_needs_its_zone() {
    let is_kept = |time| {
        let resource = json!({ "uri": "a:", "name": "a", "annotations": { "lastModified": time } });
        repaired(Kind::Resource, &resource) == Some(resource)
    };
    assert!(["2024-02-29T10:00:00Z", "2025-01-31T23:59:59.123456-08:00"].into_iter().all(is_kept));
    for bad in ["2025-01-31T10:00:00", "2025-02-30T10:00:00Z", "2025-01-31 10:00:00Z", "é", ""] {
        assert!(!is_kept(bad), "{bad}");
    }
}

#[test]
fn an_output_schema_stays_only_if_ajv_compiles_it() {
    let with = |schema: Value| {
        json!({
            "properties": { "p": schema },
            "$defs": { "a b": {}, "bad": { "type": "int" }, "named": { "$anchor": "here" } },
        })
    };
    for good in [
        json!({ "$ref": "#/$defs/a%20b" }),
        json!({ "$ref": "#here" }),
        json!({ "$id": "urn:a:p", "items": { "$ref": "#/$defs/own" }, "$defs": { "own": {} } }),
        json!({ "type": "string", "nullable": true, "default": { "$ref": "#/no" } }),
    ] {
        assert!(keeps_output(&with(good.clone())), "{good}");
    }
    for bad in [
        json!({ "$ref": "#/$defs/bad" }),
        json!({ "$ref": "#/properties/p" }),
        json!({ "$id": "urn:a:p", "items": { "$ref": "#/$defs/named" } }),
        json!({ "$id": "urn:a" }),
        json!({ "anyOf": [null] }),
        json!({ "required": true }),
        json!({ "patternProperties": { "(": {} } }),
    ] {
        assert!(!keeps_output(&with(bad.clone())), "{bad}");
    }
}

#[test]
fn patterns_are_read_as_javascript_reads_them() {
    let good = r"^[\w.\-]+$ (?<a>x)\k<a>\1 (?!a)b{1,}? \p{Lu}\/\u{1F600} [^] [a-] [\b\0-\x1f]";
    let bad = r"\- [\w-.] (?P<a>x) (?i)a a\Z a{ a{2,1} ] \p{Alnum} [z-a] a** (?=a)+ ( ) \1 \01 \";
    for (patterns, is_valid) in [(good, true), (bad, false)] {
        for text in patterns.split(' ') {
            assert_eq!(pattern::is_valid(text), is_valid, "{text}");
        }
    }
}

#[test]
fn a_wrapped_output_schema_keeps_its_references() {
    let schema = json!({ "type": "array", "items": { "$ref": "#" } });
    let tool = tool_for_legacy(&json!({ "name": "t", "outputSchema": schema }).to_string());
    assert!(tool.contains(r##""items":{"$ref":"#/properties/result"}"##), "{tool}");
}

#[test]
fn only_an_id_that_names_another_schema_is_removed() {
    let tool = |title| json!({ "outputSchema": { "$id": "urn:a:b", "title": title } }).to_string();
    let mut tools = [tool("a"), tool("a"), tool("b")].map(Cow::from);
    SchemaIds::separate(&mut tools);
    assert_eq!(tools, [tool("a"), tool("a"), r#"{"outputSchema":{"title":"b"}}"#.to_owned()]);
}

#[test]
fn a_list_ends_where_it_repeats_itself_or_passes_a_limit() {
    let read = |results: &[&str]| {
        let mut pages = Pages::new("l", 3, 100);
        let last = results.iter().map(|result| pages.add(result)).collect::<Vec<_>>().pop();
        (pages.into_items().join(""), matches!(last, Some(Turn::End(Some(_)) | Turn::TooLong)))
    };
    let (one, two) = (r#"{"l":[1],"nextCursor":"c"}"#, r#"{"l":[2],"nextCursor":"c"}"#);
    assert_eq!(read(&[one, two, r#"{"l":null}"#]), ("12".to_owned(), false));
    assert_eq!(read(&[one, two, one]), ("12".to_owned(), true));
    assert_eq!(read(&[r#"{"l":[1,2,3,4]}"#]), ("123".to_owned(), true));
    assert_eq!(read(&[one, &format!("[{}]", "9".repeat(99))]), ("1".to_owned(), true));
}

#[test]
fn a_line_is_repaired_only_where_it_has_one_reading() {
    let messages = |line: &[u8]| salvage(line).map(|salvaged| salvaged.messages.join(" "));
    assert_eq!(
        messages(b"[{\"id\":1,\"result\":{\"NaN\\\\\":[NaN,\"\xFF\t\"]},\"error\":false}]")
            .unwrap(),
        "{\"id\":1,\"result\":{\"NaN\\\\\":[null,\"\u{FFFD}\\u0009\"]},\"jsonrpc\":\"2.0\"}"
    );
    let repeated = r#"{"id":1,"error":{},"error":false,"result":{}}"#;
    assert_eq!(messages(repeated.as_bytes()).unwrap(), repeated);
    for line in [
        r#"{"id":1,"result":{"a":1}},"b":2}}"#,
        r#"{"id":1,"result":{"path":"C:\Users"}}"#,
        r#"{"level":"error","id":1,"error":"in a log"}"#,
        r#"received {"jsonrpc":"2.0","id":1,"method":"roots/list"}"#,
    ] {
        assert_eq!(messages(line.as_bytes()), None, "{line}");
    }
}

#[test]
fn a_repaired_error_loses_nothing() {
    let error = |error: Value| {
        let line = json!({ "id": 1, "error": error }).to_string();
        let message = salvage(line.as_bytes()).unwrap().messages.remove(0);
        serde_json::from_str::<Value>(&message).unwrap()["error"].clone()
    };
    assert_eq!(error(json!("no")), json!({ "code": -32603, "message": "no" }));
    assert_eq!(error(json!({ "code": "-7", "message": "" })), json!({ "code": -7, "message": "" }));
    for odd in [json!({ "code": "ENOENT", "message": "no" }), json!({ "msg": "no" }), json!([1])] {
        assert_eq!(error(odd.clone())["data"], odd);
    }
}
