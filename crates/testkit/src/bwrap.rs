//! What differs when the tests run with `bwrap` in place of Landlock.

const LANDLOCK_DENIALS: [&str; 2] = ["Permission denied", "Operation not permitted"];
/// `bwrap` denies access by hiding a file or a process, or by mounting a folder read-only.
const BWRAP_DENIALS: [&str; 3] = ["No such file", "Read-only file system", "No such process"];

/// Whether `STOCKADE_LANDLOCK_ABI=0` makes Stockade use `bwrap` in place of Landlock.
pub fn is_under_bwrap() -> bool {
    std::env::var("STOCKADE_LANDLOCK_ABI").is_ok_and(|abi| abi == "0")
}

/// Whether `text` contains `expected`. Under `bwrap`, any of `bwrap`'s denials counts in place of
/// an expected denial.
pub(crate) fn contains_message(text: &str, expected: &str) -> bool {
    if text.contains(expected) {
        return true;
    }
    LANDLOCK_DENIALS.contains(&expected)
        && is_under_bwrap()
        && BWRAP_DENIALS.iter().any(|denial| text.contains(denial))
}
