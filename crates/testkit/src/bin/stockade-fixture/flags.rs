//! Reads the fixture's command line.

use std::env;

pub(crate) fn is_modern() -> bool {
    env::args().any(|word| word == "--modern")
}

/// Returns the value in `FLAG=VALUE`.
pub(crate) fn flag_value(flag: &str) -> Option<String> {
    env::args().find_map(|word| Some(word.strip_prefix(flag)?.strip_prefix('=')?.to_owned()))
}
