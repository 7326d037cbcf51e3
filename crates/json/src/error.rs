//! Why a text was not read.

/// How deeply arrays and objects may nest.
pub const MAX_DEPTH: usize = 128;

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("the text is not valid JSON")]
    Invalid,
    #[error("values are nested deeper than the limit of {MAX_DEPTH} levels")]
    TooDeep,
    #[error("a value has the wrong type")]
    WrongType,
    #[error("a key is repeated")]
    RepeatedKey { offset: usize },
    #[error("the key `{0}` is repeated, or is written in another case")]
    AmbiguousKey(&'static str),
    #[error("a string holds half of a surrogate pair")]
    LoneSurrogate,
    #[error("a number is out of range")]
    NumberOutOfRange,
}
