//! JSON with comments and trailing commas.

use jsonc_parser::cst::{
    CstInputValue, CstNewlineKind, CstNode, CstObject, CstObjectProp, CstRootNode,
};
use jsonc_parser::errors::ParseError;
use jsonc_parser::{ParseOptions, ast};
use serde_json::{Map, Number, Value};
use stockade_document::Problem;

use super::comments::lost_comments;

/// The options are as strict as the clients are, so that a file that a client would refuse is not
/// taken for a valid file.
const OPTIONS: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

/// Parses a text. A text without any value gives null.
pub(super) fn parse(text: &str) -> Result<Value, Problem> {
    let parsed =
        jsonc_parser::parse_to_ast(text, &Default::default(), &OPTIONS).map_err(to_problem)?;
    Ok(parsed.value.map(to_value).unwrap_or_default())
}

fn to_problem(error: ParseError) -> Problem {
    let message = format!("not valid JSON: {}", error.kind().to_string().to_lowercase());
    Problem { line: Some(error.line_display()), ..Problem::new(message) }
}

/// Converts a parsed value. A number that would not be printed as it was typed, such as `1.10` or a
/// long id, becomes a string.
fn to_value(value: ast::Value<'_>) -> Value {
    match value {
        ast::Value::NumberLit(literal) => match literal.value.parse::<Number>() {
            Ok(number) if number.to_string() == literal.value => Value::Number(number),
            _ => literal.value.into(),
        },
        ast::Value::Array(array) => array.elements.into_iter().map(to_value).collect(),
        ast::Value::Object(object) => object
            .properties
            .into_iter()
            .map(|property| (property.name.into_string(), to_value(property.value)))
            .collect(),
        other => other.into(),
    }
}

/// Changes a text that holds `old` so that the text holds `new`.
///
/// The comments of a removed member move to the top of the member's object. The syntax tree cannot
/// take a new comment, so a marker member is inserted there, and is replaced in the printed text.
pub(super) fn rewrite(
    text: &str,
    old: &Map<String, Value>,
    new: &Map<String, Value>,
) -> Option<String> {
    let root = CstRootNode::parse(text, &OPTIONS).ok()?;
    let mut moved_comments = Vec::new();
    edit_object(&root.object_value_or_set(), old, new, &mut moved_comments);

    let has_crlf = root.newline_kind() == CstNewlineKind::CarriageReturnLineFeed;
    let newline = if has_crlf { "\r\n" } else { "\n" };
    let mut rewritten = root.to_string();
    for (index, comments) in moved_comments.iter().enumerate() {
        rewritten = replace_marker(&rewritten, index, comments, newline);
    }
    Some(rewritten)
}

fn marker_key(index: usize) -> String {
    format!("stockade: comments {index}")
}

/// Puts comments in place of a marker member, each on a line with the marker's indentation.
fn replace_marker(text: &str, index: usize, comments: &[String], newline: &str) -> String {
    let marker = format!("\"{}\": null", marker_key(index));
    let Some((before, after)) = text.split_once(&marker) else { return text.to_owned() };
    let indentation = &before[before.trim_end_matches([' ', '\t']).len()..];
    let after = after.strip_prefix(',').unwrap_or(after);
    // A `//` comment would swallow what shares the marker's line.
    let is_open = comments.last().is_some_and(|last| last.starts_with("//"));
    let line_end = if is_open && !after.starts_with(newline) { newline } else { "" };
    let comments = comments.join(&format!("{newline}{indentation}"));
    format!("{before}{comments}{line_end}{after}")
}

/// Edits an object. `moved_comments` gets one group of comments for each marker that is inserted.
fn edit_object(
    object: &CstObject,
    old: &Map<String, Value>,
    new: &Map<String, Value>,
    moved_comments: &mut Vec<Vec<String>>,
) {
    let comments_before = comments_in(object.children());
    let mut changed_objects = Vec::new();
    for (key, value) in new.iter().filter(|(key, value)| old.get(*key) != Some(value)) {
        // If a key is repeated, the last member counts.
        let Some(member) = members_named(object, key).pop() else {
            object.append(key, to_input(value));
            continue;
        };
        match (old.get(key), value) {
            (Some(Value::Object(old)), Value::Object(new)) => {
                changed_objects.push((member, old, new));
            }
            (Some(Value::Array(old)), Value::Array(new)) if new.starts_with(old) => {
                let array = member.array_value_or_set();
                for item in &new[old.len()..] {
                    array.append(to_input(item));
                }
            }
            _ => member.set_value(to_input(value)),
        }
    }
    for key in old.keys().filter(|key| !new.contains_key(*key)) {
        for member in members_named(object, key) {
            member.remove();
        }
    }

    let lost = lost_comments(comments_before, &comments_in(object.children()));
    if !lost.is_empty() {
        object.insert(0, &marker_key(moved_comments.len()), CstInputValue::Null);
        moved_comments.push(lost);
    }
    // Inner objects are edited last, so that their comments are not also counted as lost here.
    for (member, old, new) in changed_objects {
        edit_object(&member.object_value_or_set(), old, new, moved_comments);
    }
}

fn members_named(object: &CstObject, key: &str) -> Vec<CstObjectProp> {
    let mut members = object.properties();
    members.retain(|member| member.decoded_name().as_deref() == Some(key));
    members
}

/// Lists the comments in the nodes, at any depth.
fn comments_in(nodes: Vec<CstNode>) -> Vec<String> {
    let mut comments = Vec::new();
    for node in nodes {
        if node.is_comment() {
            comments.push(node.to_string());
        } else {
            comments.extend(comments_in(node.children()));
        }
    }
    comments
}

fn to_input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(values) => CstInputValue::Array(values.iter().map(to_input).collect()),
        Value::Object(members) => CstInputValue::Object(
            members.iter().map(|(key, value)| (key.clone(), to_input(value))).collect(),
        ),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::Syntax;

    #[test]
    fn a_moved_comment_does_not_swallow_the_rest_of_its_new_line() {
        let text = "{ \"a\": { // moved\n}, // stays\n\"b\": 1 }";
        let rewritten = Syntax::Jsonc.rewrite(text, &json!({ "a": 0, "b": 1 })).unwrap();
        assert!(
            rewritten.contains("// moved\n") && rewritten.contains("// stays\n"),
            "{rewritten}"
        );
    }
}
