//! Installs from a team's lock with the real npm, uv and pip, after the registry has moved on, and
//! from locks that were tampered with.

mod npm;
mod python;
mod shelf;

use serde_json::Value;
use stockade_testkit::{Output, World};

pub(in crate::e2e) use self::npm::check as npm;
pub(in crate::e2e) use self::python::check as python;

/// The text of a team's file.
#[derive(Clone)]
struct Lock(String);

impl Lock {
    fn of(w: &World) -> Self {
        w.run("addon export ~/exported.toml").ok();
        Self(std::fs::read_to_string(w.path("~/exported.toml")).unwrap())
    }

    /// Returns the line of a package, and what it says.
    #[track_caller]
    fn find(&self, key: &str) -> (&str, &str) {
        let found = self.0.lines().find_map(|line| {
            let (name, value) = line.split_once(" = ")?;
            (name.trim_matches('"') == key).then(|| (line, value.trim_matches('"')))
        });
        found.unwrap_or_else(|| panic!("no `{key}` in {}", self.0))
    }

    /// Puts other lines in the place of a package's.
    #[track_caller]
    fn replacing(&self, key: &str, lines: &[(&str, &str)]) -> Self {
        let lines: Vec<_> =
            lines.iter().map(|(key, value)| format!("{key:?} = {value:?}")).collect();
        Self(self.0.replace(self.find(key).0, &lines.join("\n")))
    }

    #[track_caller]
    fn with(&self, key: &str, value: &str) -> Self {
        self.replacing(key, &[(key, value)])
    }

    #[track_caller]
    fn adding(&self, beside: &str, key: &str, value: &str) -> Self {
        self.replacing(beside, &[(beside, self.find(beside).1), (key, value)])
    }

    fn apply(&self, w: &World, flags: &str) -> Output {
        w.write("~/team.toml", &self.0);
        w.run(&format!("addon apply ~/team.toml -y {flags}"))
    }

    /// Applies it, and expects a refusal that leaves nothing installed.
    #[track_caller]
    fn refused(&self, w: &World, cause: &str) -> Output {
        let output = self.apply(w, "").fails_with(cause);
        assert!(!w.snapshot().keys().any(|path| path.ends_with("lock.json")));
        output
    }
}

fn info(w: &World, addon: &str) -> Value {
    w.run(&format!("addon info {addon} --json")).ok().json()
}

#[track_caller]
fn assert_same_code(lead: &World, colleague: &World, addon: &str) {
    let digest = &info(lead, addon)["code_digest"];
    assert!(digest.is_string());
    assert_eq!(info(colleague, addon)["code_digest"], *digest);
    colleague.run("addon verify").ok();
}
