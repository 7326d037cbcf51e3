//! What the oracles that search for a needle share.

use stockade_oracle_sdk as sdk;

use crate::answer::{NoAnswer, Result};

/// The most lines or pages that a detail lists.
pub(crate) const MAX_REPORTED_MATCHES: usize = 1000;

/// Returns the text that the human wants to find.
pub(crate) fn needle() -> Result<String> {
    sdk::input("needle").map_err(|_| NoAnswer::BlankNeedle)
}

/// Writes a detail such as "found on pages 2, 7", unless `numbers` is empty. `unit` is a singular
/// noun such as "page".
pub(crate) fn report_matches(unit: &str, numbers: &[usize]) {
    if numbers.is_empty() {
        return;
    }
    let listed: Vec<_> = numbers.iter().take(MAX_REPORTED_MATCHES).map(usize::to_string).collect();
    let plural = if numbers.len() > 1 { "s" } else { "" };
    sdk::detail(&format!("found on {unit}{plural} {}", listed.join(", ")));
}
