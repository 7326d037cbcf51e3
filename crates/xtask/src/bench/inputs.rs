//! Inputs that are the same in every run.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

/// Returns English text of exactly this length.
pub(super) fn prose(bytes: usize) -> String {
    let sentence =
        "The quick brown fox jumps over the lazy dog, and then takes a well-earned rest. ";
    sentence.chars().cycle().take(bytes).collect()
}

/// Returns a number that looks random, and depends only on `index`.
pub(super) fn pseudo_random(index: usize) -> usize {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(index) as usize
}
