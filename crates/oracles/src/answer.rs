//! When an oracle gives no answer.

pub(crate) type Result<T, E = NoAnswer> = std::result::Result<T, E>;

/// A reason to give no answer. A file outside a question's scope must never get a 0, which the
/// agent would take for a fact about the file.
///
/// The file's owner reads the message, and the audit log keeps it. So a message is fixed text, and
/// holds nothing of the file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub(crate) enum NoAnswer {
    #[error("the file is not in a format that the question is about")]
    OtherFormat,
    /// Names the other format, where a file's extension often hides it.
    #[error("the file is {0}, which the question is not about")]
    OtherKnownFormat(&'static str),
    #[error("the file has a NUL byte, so it is binary, UTF-32, or UTF-16 with no byte order mark")]
    NotText,
    #[error("the file is empty")]
    Empty,
    #[error("the file is damaged or cut short")]
    Damaged,
    #[error("the file's XML is not well-formed")]
    MalformedXml,
    #[error("the text has a syntax error")]
    SyntaxError,
    #[error("the file needs a password")]
    Encrypted,
    #[error("the oracle cannot read {0}")]
    Unsupported(&'static str),
    #[error("the file does not show {0}")]
    Ambiguous(&'static str),
    #[error("the text is not in UTF-8 or in an encoding that it declares, and none is guessed")]
    UnknownEncoding,
    #[error("the file is too large or too deeply nested")]
    LimitExceeded,
    #[error("a part that could not be read may hold what the question asks about")]
    PartlyUnread,
    #[error("the needle is only white space")]
    BlankNeedle,
}

/// Lets `?` turn parsers' errors into a reason. Their own messages are dropped, since they may
/// quote the file.
macro_rules! errors_that_mean {
    ($reason:ident: $($error:ty),* $(,)?) => {$(
        impl From<$error> for NoAnswer {
            fn from(_: $error) -> Self {
                Self::$reason
            }
        }
    )*};
}

errors_that_mean![MalformedXml: xmlparser::Error, xmlparser::StreamError];
errors_that_mean![
    Damaged:
    exif::Error,
    gif::DecodingError,
    image_webp::DecodingError,
    lopdf::Error,
    png::DecodingError,
    roxmltree::Error,
    serde_json::Error,
    std::io::Error,
    zip::result::ZipError,
    zune_jpeg::errors::DecodeErrors,
];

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
