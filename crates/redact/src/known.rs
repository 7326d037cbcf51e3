//! The exact values that are known to be secret, such as those that an addon was given.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use memchr::memmem;

/// A shorter known value would turn up in ordinary text.
const MIN_KNOWN_VALUE_BYTES: usize = 6;
/// Past this many, the oldest is forgotten.
const MAX_RENEWED_VALUES: usize = 16;

#[derive(Clone)]
pub(crate) struct KnownValue {
    pub(crate) value: String,
    /// Finds the longest part of the value that JSON writes without escapes.
    pub(crate) trigger: memmem::Finder<'static>,
}

impl KnownValue {
    /// `None` if the value is very short.
    pub(crate) fn new(value: &str) -> Option<Self> {
        let value = value.trim();
        if value.len() < MIN_KNOWN_VALUE_BYTES {
            return None;
        }
        let may_be_escaped = |c: char| !c.is_ascii_graphic() || c == '"' || c == '\\';
        let longest_part = value.split(may_be_escaped).max_by_key(|part| part.len());
        let trigger = memmem::Finder::new(longest_part.unwrap_or_default()).into_owned();
        Some(Self { value: value.to_owned(), trigger })
    }
}

/// The latest values of a secret that changes while a redactor is in use, as an access token does.
#[derive(Clone, Default)]
pub struct RenewedValues(Arc<Mutex<VecDeque<KnownValue>>>);

impl RenewedValues {
    /// Has the redactor, and each of its clones, mask this value from now on.
    pub fn add(&self, value: &str) {
        let mut values = self.lock();
        if values.iter().all(|known| known.value != value) {
            values.extend(KnownValue::new(value));
        }
        if values.len() > MAX_RENEWED_VALUES {
            values.pop_front();
        }
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, VecDeque<KnownValue>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
