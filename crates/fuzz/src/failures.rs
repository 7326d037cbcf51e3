//! The text of an addon's failure, from which Stockade works out what the addon was denied.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Instant;

use stockade_launch::for_fuzzing::denials_of_addon;
use stockade_launch::{Argument, Failure, FailureKind, UserContext};
use stockade_permissions::denial::{self, AddonState};

use crate::target::{Outcome, Target, TemporaryFolder, text_seeds};

pub(crate) const FAILURES: Target = Target { name: "failures", check, seeds };

const SECRET: &str = "walnut-7731";
const FILES: [&str; 4] = [".ssh/id_rsa", "my docs/it's.txt", "project/.git/HEAD", "tools/kubectl"];

thread_local! {
    static HOME: TemporaryFolder = {
        let home = TemporaryFolder::new();
        for file in FILES.map(|name| home.path.join(name)) {
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, "").unwrap();
        }
        home
    };
}

/// An input is an argument, an answer and the lines of a log, with `|` between them. `@` stands for
/// the user's home.
fn seeds() -> Vec<Vec<u8>> {
    text_seeds(&[
        "@/my docs/it's.txt|EACCES: permission denied, open '@/my docs/it's.txt'",
        "|PermissionError: [Errno 13] Permission denied: '@/.ssh/id_rsa'",
        "@/project|walnut-7731|fatal: cannot change to '@/project': Permission denied",
        "|spawn kubectl ENOENT|EACCES: permission denied, open '@/project/a.txt'",
    ])
}

/// A note has neither the addon's secret nor a control character, and its grants open neither the
/// whole home nor the keys in it.
fn check(input: &[u8]) -> Outcome {
    let Ok(text) = str::from_utf8(input) else { return Outcome::Rejected };
    let home = HOME.with(|home| home.path.clone());
    let text = text.replace('@', home.to_str().unwrap());
    let mut parts = text.split('|').map(str::to_owned);
    let arguments = [Argument { key: "path".into(), value: parts.next().unwrap_or_default() }];
    let answer = parts.next().unwrap_or_default();
    let log: Vec<_> = parts.collect();
    let user = UserContext::new(&home, home.join("project"), BTreeMap::new()).unwrap();

    let mut is_explained = false;
    for kind in [FailureKind::Error, FailureKind::Unflagged, FailureKind::Start] {
        let denials = denials_of_addon(&user, &home.join("own"), SECRET);
        let (since, tool) = (Instant::now(), "read_file");
        let failure =
            Failure { kind, since, tool, arguments: &arguments, answer: &answer, log: &log };
        let Some(explanation) = denials.explain(&failure) else { continue };
        let note = denial::note("m", AddonState::Installed, &explanation).unwrap_or_default();
        assert!(!note.contains(SECRET), "{note:?}");
        assert!(!note.contains(|c: char| c.is_control() && c != '\n'), "{note:?}");
        for denial in explanation.denials() {
            for granted in denial.grants.read.iter().chain(&denial.grants.write) {
                let (granted, keys) = (expand(granted, &home), home.join(".ssh"));
                assert!(!keys.starts_with(&granted) && !granted.starts_with(&keys), "{note:?}");
            }
        }
        is_explained = true;
    }
    Outcome::accepted_if(is_explained)
}

fn expand(granted: &str, home: &Path) -> PathBuf {
    Path::new(granted).strip_prefix("~").map_or(granted.into(), |rest| home.join(rest))
}
