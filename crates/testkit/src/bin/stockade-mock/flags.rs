//! Reads the mock's command line.

use std::env;

pub(crate) fn has_flag(flag: &str) -> bool {
    env::args().any(|word| word == flag)
}

/// Returns the word after `flag`.
pub(crate) fn flag_value(flag: &str) -> Option<String> {
    env::args().skip_while(|word| word != flag).nth(1)
}
