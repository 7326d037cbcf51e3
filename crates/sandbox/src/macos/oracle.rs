//! No oracle runs on macOS, which cannot filter system calls.

pub fn become_oracle_if_asked() -> Option<String> {
    None
}
