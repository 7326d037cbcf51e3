//! JSON with comments and trailing commas.

use jsonc_parser::cst::{CstInputValue, CstNewlineKind, CstNode, CstObject, CstRootNode};
use jsonc_parser::{ParseOptions, ast};
use serde_json::{Map, Number, Value};
use stockade_document::Problem;

/// No looser than the clients, so that a file which they refuse is not taken for a sound one.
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

pub(super) fn parse(text: &str) -> Result<Value, Problem> {
    let parsed =
        jsonc_parser::parse_to_ast(text, &Default::default(), &OPTIONS).map_err(|error| {
            let problem = Problem::new(format!(
                "not valid JSON: {}",
                error.kind().to_string().to_lowercase()
            ));
            Problem { line: Some(error.line_display()), ..problem }
        })?;
    Ok(parsed.value.map(as_typed).unwrap_or_default())
}

/// A number that would not be written back the same, such as `1.10` or a long id, stays text.
fn as_typed(value: ast::Value<'_>) -> Value {
    match value {
        ast::Value::NumberLit(ast::NumberLit { value: typed, .. }) => {
            let number = typed.parse::<Number>().ok().filter(|read| read.to_string() == typed);
            number.map_or_else(|| typed.into(), Value::Number)
        }
        ast::Value::Array(all) => all.elements.into_iter().map(as_typed).collect(),
        ast::Value::Object(all) => all
            .properties
            .into_iter()
            .map(|one| (one.name.into_string(), as_typed(one.value)))
            .collect(),
        other => other.into(),
    }
}

pub(super) fn make_equal(
    text: &str,
    old: &Map<String, Value>,
    new: &Map<String, Value>,
) -> Option<String> {
    let (root, mut rescued) = (CstRootNode::parse(text, &OPTIONS).ok()?, Vec::new());
    edit(&root.object_value_or_set(), old, new, &mut rescued);
    let newline =
        if root.newline_kind() == CstNewlineKind::CarriageReturnLineFeed { "\r\n" } else { "\n" };
    let put_back = |text: String, (index, comments): (usize, &Vec<String>)| {
        let stand_in = format!("\"{}\": null", stand_in(index));
        let Some((before, after)) = text.split_once(&stand_in) else { return text };
        let between = format!("{newline}{}", &before[before.trim_end_matches([' ', '\t']).len()..]);
        format!("{before}{}{}", comments.join(&between), after.strip_prefix(',').unwrap_or(after))
    };
    Some(rescued.iter().enumerate().fold(root.to_string(), put_back))
}

/// The tree takes no new comment, so a member holds the place of each group.
fn stand_in(index: usize) -> String {
    format!("stockade: comments {index}")
}

/// A comment that goes with a member is added to `rescued`, to stand at the top of its object.
fn edit(
    object: &CstObject,
    old: &Map<String, Value>,
    new: &Map<String, Value>,
    rescued: &mut Vec<Vec<String>>,
) {
    let (before, mut inner) = (comments_in(object.children()), Vec::new());
    let members = |key: &str| {
        Vec::from_iter(
            object
                .properties()
                .into_iter()
                .filter(|member| member.decoded_name().as_deref() == Some(key)),
        )
    };
    for (key, value) in new.iter().filter(|(key, value)| old.get(*key) != Some(value)) {
        // Of a repeated key, the last counts.
        match (members(key).pop(), old.get(key), value) {
            (Some(member), Some(Value::Object(old)), Value::Object(new)) => {
                inner.push((member, old, new))
            }
            (Some(member), ..) => member.set_value(input(value)),
            (None, ..) => drop(object.append(key, input(value))),
        }
    }
    old.keys()
        .filter(|key| !new.contains_key(*key))
        .flat_map(|key| members(key))
        .for_each(|member| member.remove());
    let lost = super::lost(before, comments_in(object.children()));
    if !lost.is_empty() {
        object.insert(0, &stand_in(rescued.len()), CstInputValue::Null);
        rescued.push(lost);
    }
    inner
        .into_iter()
        .for_each(|(member, old, new)| edit(&member.object_value_or_set(), old, new, rescued));
}

fn comments_in(nodes: Vec<CstNode>) -> Vec<String> {
    let own = |node: CstNode| {
        if node.is_comment() { vec![node.to_string()] } else { comments_in(node.children()) }
    };
    nodes.into_iter().flat_map(own).collect()
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(values) => CstInputValue::Array(values.iter().map(input).collect()),
        Value::Object(members) => CstInputValue::Object(
            members.iter().map(|(key, value)| (key.clone(), input(value))).collect(),
        ),
    }
}
