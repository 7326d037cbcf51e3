//! Compares two texts that different rules have masked.

use std::collections::BTreeSet;

use crate::marker::{MARKER, marker_at, markers_in};

/// The longest text that one marker is taken to stand for, which is room for a private key.
const MAX_MASKED_BYTES: usize = 4096;
/// The same in words, which is room for a passphrase.
const MAX_MASKED_WORDS: usize = 6;
/// Bounds the work on texts that are made to be compared slowly.
const MAX_DIFFERENCES_TRIED: usize = 16 * 1024;
/// Texts with more markers are not compared, since each multiplies the work.
const MAX_COMPARED_MARKERS: usize = 32;

/// Whether two texts could be one text that other rules have masked. Where either has a marker, the
/// other may have a few words, or a block of a key.
pub fn differ_only_in_masking(one: &str, other: &str) -> bool {
    let markers = markers_in(one).len() + markers_in(other).len();
    if !(1..=MAX_COMPARED_MARKERS).contains(&markers) {
        return false;
    }
    let texts = [one.as_bytes(), other.as_bytes()];
    // Each entry is a place in both texts, up to which they agree.
    let mut open = vec![[0, 0]];
    let mut seen = BTreeSet::new();
    while let Some(places) = open.pop() {
        let rests = [&texts[0][places[0]..], &texts[1][places[1]..]];
        let is_same = |at: &usize| {
            rests[0].get(*at).is_some_and(|byte| rests[1].get(*at) == Some(byte))
                && rests.iter().all(|rest| marker_length(&rest[*at..]).is_none())
        };
        let same = (0..rests[0].len()).take_while(is_same).count();
        let places = places.map(|place| place + same);
        if places == texts.map(<[u8]>::len) {
            return true;
        }
        if seen.len() > MAX_DIFFERENCES_TRIED {
            return false;
        }
        if !seen.insert(places) {
            continue;
        }
        for (masked, plain) in [(0, 1), (1, 0)] {
            let Some(marker) = marker_length(&texts[masked][places[masked]..]) else { continue };
            for length in 1..=longest_secret(&texts[plain][places[plain]..]) {
                let mut next = places;
                next[masked] += marker;
                next[plain] += length;
                open.push(next);
            }
        }
    }
    false
}

fn marker_length(text: &[u8]) -> Option<usize> {
    text.starts_with(MARKER.as_bytes()).then(|| marker_at(text, 0))?.map(|marker| marker.end)
}

/// How much of the start of a text one marker may stand for.
fn longest_secret(text: &[u8]) -> usize {
    let nearby = &text[..text.len().min(MAX_MASKED_BYTES)];
    if nearby.starts_with(b"----") {
        return nearby.len();
    }
    let words = nearby.split_inclusive(u8::is_ascii_whitespace).take(MAX_MASKED_WORDS);
    words.map(<[u8]>::len).sum()
}
