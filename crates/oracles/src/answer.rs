//! When an oracle gives no answer.

use stockade_oracle_sdk::Result;

/// A reason to give no answer. A file outside a question's scope must never get a 0, which the
/// agent would take for a fact about the file.
///
/// A library's error means no answer too, and is passed on unchanged.
#[derive(Debug, thiserror::Error)]
pub(crate) enum NoAnswer {
    #[error("the file is not in a format that the question is about")]
    OtherFormat,
    #[error("the file is damaged")]
    Damaged,
    #[error("the file needs a password")]
    Encrypted,
    #[error("the file uses a feature that the oracle cannot read")]
    Unsupported,
    #[error("the encoding of the text is not known")]
    UnknownEncoding,
    #[error("the file is too large or too deeply nested")]
    LimitExceeded,
    #[error("a part that could not be read may hold what the question asks about")]
    PartlyUnread,
    #[error("the needle is only white space")]
    BlankNeedle,
}

/// Returns whether `test` holds for any item. An error for one item rules out a 0, since that item
/// might have passed. Another item can still give a 1.
pub(crate) fn any_item<T>(
    items: impl IntoIterator<Item = T>,
    mut test: impl FnMut(T) -> Result<bool>,
) -> Result<bool> {
    let mut last_error = None;
    for item in items {
        match test(item) {
            Ok(true) => return Ok(true),
            Ok(false) => {}
            Err(error) => last_error = Some(error),
        }
    }
    match last_error {
        Some(error) => Err(error),
        None => Ok(false),
    }
}
