//! Finds the keys of a TOML document that has each `key = value` on a line of its own.

pub(super) struct Assignment {
    /// With the name of its table, as in `gateway.enabled`.
    pub(super) key: String,
    line_index: usize,
}

pub(super) fn assignments(document: &str) -> Vec<Assignment> {
    let mut found = Vec::new();
    let mut prefix = String::new();
    for (line_index, line) in document.lines().enumerate() {
        if line.starts_with('[') {
            prefix = format!("{}.", line.trim_matches(['[', ']']));
        } else if !line.starts_with('#')
            && let Some((key, _)) = line.split_once(" = ")
        {
            found.push(Assignment { key: format!("{prefix}{key}"), line_index });
        }
    }
    found
}

/// The document, with another value in one assignment.
pub(super) fn with_value(document: &str, assignment: &Assignment, value: &str) -> String {
    let mut lines: Vec<String> = document.lines().map(str::to_owned).collect();
    let (key, _) = lines[assignment.line_index].split_once(" = ").unwrap();
    lines[assignment.line_index] = format!("{key} = {value}");
    lines.join("\n")
}
