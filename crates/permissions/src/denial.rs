//! What an addon was refused, and the note that tells its user. The addon chooses what it asks
//! for, so a denial is only ever a proposal.

use serde::{Deserialize, Serialize};
use stockade_diagnostics::text;

use crate::grants::Grants;

/// As many as a note names. `addon why` has the rest.
const MOST_IN_A_NOTE: usize = 3;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Denial {
    /// Continues a sentence that starts with the addon's name.
    pub what: String,
    /// What would let it through. Empty where nothing is proposed.
    #[serde(default)]
    pub grants: Grants,
    /// Whether it reached for something that an honest addon seldom needs.
    #[serde(default)]
    pub is_warning: bool,
}

/// The line for the user to run. An addon that is not installed takes the flags where it is named.
pub fn command(installed: Option<&str>, grants: &Grants) -> String {
    let start = installed.into_iter().flat_map(|name| ["stockade", "addon", "allow", name]);
    text::command_line(start.chain(grants.flags().iter().map(String::as_str)))
}

/// `denials` has the oldest first.
pub fn note(addon: &str, is_installed: bool, denials: &[Denial]) -> Option<String> {
    let mut shown: Vec<&Denial> = Vec::new();
    let (warnings, others): (Vec<_>, Vec<_>) = denials.iter().rev().partition(|one| one.is_warning);
    for denial in warnings.into_iter().take(1).chain(others) {
        if denial.grants.is_empty() || shown.iter().all(|other| other.grants != denial.grants) {
            shown.push(denial);
        }
    }
    let more = shown.split_off(shown.len().min(MOST_IN_A_NOTE));
    let whats: Vec<_> = shown.iter().map(|denial| denial.what.as_str()).collect();
    let warning = if shown.first()?.is_warning { "warning: " } else { "" };
    let mut note = format!("stockade: {warning}`{addon}` {}.", whats.join("; it "));

    let mut wanted = Grants::default();
    shown.iter().for_each(|denial| wanted.add(&denial.grants));
    wanted.read.retain(|path| !wanted.write.contains(path));
    if is_installed && !more.is_empty() {
        note += &format!(" `stockade addon why {addon}` lists more.");
    }
    if !wanted.is_empty() {
        let how = if is_installed {
            "run this in their own terminal"
        } else {
            "give this to `addon add`, `try` or `run`"
        };
        let line = command(is_installed.then_some(addon), &wanted);
        note += &format!(" If it should have that, the user can {how}:\n  {line}");
    }
    Some(note)
}
