//! The versions of Node and of Python that a bundle's `compatibility.runtimes` allows.

use serde_json::Value;
use stockade_launch::UserContext;

use crate::FormError;
use crate::packages::interpreters::{PythonRequest, fitting_python};

pub(super) fn node_range(manifest: &Value) -> Option<&str> {
    manifest["compatibility"]["runtimes"]["node"].as_str()
}

/// Returns the range as Python's tools write it. Of several ranges with `||` between them, that is
/// the first which an installed Python fits.
pub(super) fn python_specifier(
    manifest: &Value,
    user: &UserContext,
) -> Result<Option<String>, FormError> {
    let Some(range) = manifest["compatibility"]["runtimes"]["python"].as_str() else {
        return Ok(None);
    };
    let specifiers: Option<Vec<_>> = range.split("||").map(to_specifier).collect();
    let mut specifiers = specifiers.ok_or_else(|| FormError::BadRuntime(range.to_owned()))?;
    let fitting = match specifiers.len() {
        1 => None,
        _ => specifiers.iter().position(|specifier| fitting_python(user, specifier).is_ok()),
    };
    Ok(Some(specifiers.swap_remove(fitting.unwrap_or(0))).filter(|chosen| !chosen.is_empty()))
}

/// Publishers write both `>=3.10,<4` and npm's `>=3.10 <4`, `^3.10` or `3.x`.
fn to_specifier(range: &str) -> Option<String> {
    if let Some((lowest, highest)) = range.split_once(" - ") {
        return to_specifier(&format!(">={lowest} <={highest}"));
    }
    let mut clauses = Vec::new();
    let mut operator = String::new();
    for word in range.split([' ', ',']) {
        let (written, version) =
            word.split_at(word.find(|c| !"<>=!~^".contains(c)).unwrap_or(word.len()));
        operator.push_str(written);
        if !version.is_empty() {
            clauses.extend(to_clause(&std::mem::take(&mut operator), version)?);
        }
    }
    let specifier = clauses.join(",");
    matches!(PythonRequest::parse(&specifier), Ok(PythonRequest::Versions(_))).then_some(specifier)
}

fn to_clause(operator: &str, written: &str) -> Option<Vec<String>> {
    let version = written.trim_start_matches('v').trim_end_matches(['x', '*', '.', '+']);
    if version.is_empty() {
        return Some(Vec::new());
    }
    let numbers: Vec<u16> = version.split('.').map(str::parse).collect::<Result<_, _>>().ok()?;
    Some(match (operator, &numbers[..]) {
        ("", _) if written.ends_with('+') => vec![format!(">={version}")],
        ("" | "=" | "==", _) => vec![format!("=={version}.*")],
        ("!=", _) => vec![format!("!={version}.*")],
        ("^", [major, ..]) | ("~", [major]) => vec![format!(">={version}"), format!("=={major}.*")],
        ("~", [major, minor, ..]) => vec![format!(">={version}"), format!("=={major}.{minor}.*")],
        // Up to 3.12 includes 3.12.9.
        ("<=", [major, minor]) => vec![format!("<{major}.{}", u32::from(*minor) + 1)],
        _ => vec![format!("{operator}{version}")],
    })
}

#[cfg(test)]
mod tests {
    use super::to_specifier;

    #[test]
    fn both_spellings_of_a_range_become_a_specifier() {
        for (range, specifier) in [
            (">=3.8,<4.0", Some(">=3.8,<4.0")),
            (">= 3.8.0 <4", Some(">=3.8.0,<4")),
            ("^3.10", Some(">=3.10,==3.*")),
            ("~3.10.2", Some(">=3.10.2,==3.10.*")),
            ("~=3.10", Some("~=3.10")),
            ("3.x", Some("==3.*")),
            ("3.10+", Some(">=3.10")),
            ("3.10 - 3.12", Some(">=3.10,<3.13")),
            ("*", Some("")),
            ("/bin/sh", None),
            ("=>3", None),
        ] {
            assert_eq!(to_specifier(range).as_deref(), specifier, "{range}");
        }
    }
}
