//! What an oracle's review objects to.

use serde::Serialize;

#[derive(Debug, Serialize)]
pub struct Finding {
    /// The kind of finding, by which `review.toml` can waive the finding.
    pub code: &'static str,
    /// A file in the oracle's folder, with `:LINE` if the line is known.
    pub place: String,
    pub message: String,
}

impl Finding {
    pub(super) fn new(
        code: &'static str,
        place: impl ToString,
        message: impl Into<String>,
    ) -> Self {
        Self { code, place: place.to_string(), message: message.into() }
    }
}
