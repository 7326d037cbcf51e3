//! What an addon was refused, and the note that tells its user. The addon chooses what it tries,
//! so the grants in a denial are only ever a proposal.

use serde::{Deserialize, Serialize};
use stockade_diagnostics::text;
use stockade_types::template;

use crate::grants::Grants;

/// A note names this many denials at most. `addon why` lists the rest.
const MAX_DENIALS_IN_NOTE: usize = 3;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Denial {
    /// What happened, worded to follow the addon's name: "was denied reading /a".
    pub what: String,
    /// The grants that would allow the access. They are empty if nothing is proposed.
    #[serde(default)]
    pub grants: Grants,
    /// Whether the addon tried something that an honest addon seldom needs.
    #[serde(default)]
    pub is_warning: bool,
}

/// What the sandbox had to do with one failure.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Explanation {
    /// These denials explain it, the oldest first.
    Causes(Vec<Denial>),
    /// Nothing ties these denials to it, so none of their grants is proposed.
    Others(Vec<Denial>),
    /// The kernel refused something, and the failure does not say what.
    Unseen,
}

impl Explanation {
    pub fn denials(&self) -> &[Denial] {
        match self {
            Self::Causes(denials) | Self::Others(denials) => denials,
            Self::Unseen => &[],
        }
    }
}

/// Whether the denied program is an installed addon, which decides the command that a note names.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AddonState {
    Installed,
    NotInstalled,
}

/// Writes the command that gives the `installed` addon these grants. For an addon that is not
/// installed, it writes only the flags, which the user adds to the command that names the addon.
pub fn command(installed: Option<&str>, grants: &Grants) -> String {
    let flags = grants.flags();
    let mut words = match installed {
        Some(name) => vec!["stockade", "addon", "allow", name],
        None => Vec::new(),
    };
    words.extend(flags.iter().map(String::as_str));
    text::command_line(words)
}

/// Reads back the [`command`] for what a denial proposes. Returns `None` for any other command.
pub fn proposed_by(addon: &str, command: &str) -> Option<Grants> {
    let words = shlex::split(command)?;
    let mut grants = Grants::default();
    for pair in words.get(4..)?.chunks(2) {
        let [flag, value] = pair else { return None };
        match flag.as_str() {
            "--allow-read" => grants.read.push(template::literal(value)),
            "--allow-write" => grants.write.push(template::literal(value)),
            "--allow-socket" => grants.sockets.push(template::literal(value)),
            "--allow-host" => grants.hosts.push(value.parse().ok()?),
            "--allow-listen" => grants.listen.push(value.parse().ok()?),
            _ => return None,
        }
    }
    (words[..4] == ["stockade", "addon", "allow", addon] && !grants.is_empty()).then_some(grants)
}

/// Writes the note for the user, or returns `None` if there is nothing to say.
pub fn note(addon: &str, state: AddonState, explanation: &Explanation) -> Option<String> {
    match (explanation, state) {
        (Explanation::Causes(denials), _) => note_on_causes(addon, state, denials),
        (Explanation::Others(_), AddonState::Installed) => Some(format!(
            "stockade: `{addon}` has denials that may have nothing to do with this failure. \
             `stockade addon why {addon}` lists them."
        )),
        // Nothing is kept of a program that is not installed, so this is the one chance to list them.
        (Explanation::Others(denials), AddonState::NotInstalled) => {
            let notable = notable_denials(denials);
            let events = events(&notable[..notable.len().min(MAX_DENIALS_IN_NOTE)]);
            Some(format!(
                "stockade: `{addon}` {events}. That may have nothing to do with this failure."
            ))
        }
        (Explanation::Unseen, AddonState::Installed) => Some(format!(
            "stockade: the sandbox may have refused `{addon}` something that this error does not \
             name. `stockade addon why {addon} --watch` shows each path that it is denied."
        )),
        (Explanation::Unseen, AddonState::NotInstalled) => None,
    }
}

fn note_on_causes(addon: &str, state: AddonState, denials: &[Denial]) -> Option<String> {
    let is_installed = state == AddonState::Installed;
    let notable = notable_denials(denials);
    let shown = &notable[..notable.len().min(MAX_DENIALS_IN_NOTE)];
    let prefix = if shown.first()?.is_warning { "warning: " } else { "" };
    let mut note = format!("stockade: {prefix}`{addon}` {}.", events(shown));
    if is_installed && notable.len() > shown.len() {
        note += &format!(" `stockade addon why {addon}` lists more.");
    }

    let proposed = combined_grants(shown);
    if !proposed.is_empty() {
        let how = if is_installed {
            "run this in their own terminal"
        } else {
            "give this to `addon add`, `try` or `run`"
        };
        let line = command(is_installed.then_some(addon), &proposed);
        note += &format!(" If it should have that, the user can {how}:\n  {line}");
    }
    Some(note)
}

fn events(denials: &[&Denial]) -> String {
    let events: Vec<_> = denials.iter().map(|denial| denial.what.as_str()).collect();
    events.join("; it ")
}

/// Picks the newest warning, and then the other denials from the newest. Of several denials that
/// propose the same grants, only the first is picked.
fn notable_denials(denials: &[Denial]) -> Vec<&Denial> {
    let mut notable = Vec::new();
    if let Some(warning) = denials.iter().rfind(|denial| denial.is_warning) {
        notable.push(warning);
    }
    for denial in denials.iter().rev().filter(|denial| !denial.is_warning) {
        let repeats_proposal =
            !denial.grants.is_empty() && notable.iter().any(|other| other.grants == denial.grants);
        if !repeats_proposal {
            notable.push(denial);
        }
    }
    notable
}

fn combined_grants(denials: &[&Denial]) -> Grants {
    let mut combined = Grants::default();
    for denial in denials {
        combined.add(&denial.grants);
    }
    // A path that may be written may also be read.
    combined.read.retain(|path| !combined.write.contains(path));
    combined
}
