//! A team file writes a path in the user's home from `~/`, so that the path works for everyone.

use stockade_launch::UserContext;

/// Replaces the user's home at the start of a text with `~`.
pub(super) fn to_portable(user: &UserContext, text: &str) -> String {
    match text.strip_prefix(&format!("{}/", user.home.display())) {
        Some(rest) => format!("~/{rest}"),
        None => text.to_owned(),
    }
}

/// Replaces a `~` at the start of a text with the user's home.
pub(super) fn to_local(user: &UserContext, text: &str) -> String {
    match text.strip_prefix("~/") {
        Some(rest) => format!("{}/{rest}", user.home.display()),
        None => text.to_owned(),
    }
}
