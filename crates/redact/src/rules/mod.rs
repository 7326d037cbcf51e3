//! The built-in rules, as tables. Nothing here is logic, and a new entry needs no other change.
//!
//! Add a case for the entry to `tests/cases.txt`.

/// Makes a table of the words between the braces.
macro_rules! words {
    ($($word:tt)*) => { &[$(stringify!($word)),*] };
}

pub(crate) mod commands;
pub(crate) mod handed_back;
pub(crate) mod names;
pub(crate) mod syntax;
pub(crate) mod tokens;
pub(crate) mod values;

/// A table of words or other short texts.
pub(crate) type Words = &'static [&'static str];
