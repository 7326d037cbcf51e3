//! Reads the fixture's command line.

use std::env;
use std::sync::OnceLock;

/// Under `--both-eras`: whether the first request was a modern one.
static WAS_OPENED_AS_MODERN: OnceLock<bool> = OnceLock::new();

pub(crate) fn has_flag(flag: &str) -> bool {
    env::args().any(|word| word == flag)
}

pub(crate) fn note_request(method: &str) {
    if has_flag("--both-eras") {
        WAS_OPENED_AS_MODERN.get_or_init(|| method != "initialize");
    }
}

pub(crate) fn is_modern() -> bool {
    has_flag("--modern") || WAS_OPENED_AS_MODERN.get() == Some(&true)
}

/// Returns the value in `FLAG=VALUE`.
pub(crate) fn flag_value(flag: &str) -> Option<String> {
    env::args().find_map(|word| Some(word.strip_prefix(flag)?.strip_prefix('=')?.to_owned()))
}
