//! What must hold for each of Stockade's parsers, whatever its input.
//!
//! Internal to Stockade: no stable API.

#![forbid(unsafe_code)]
#![allow(clippy::unwrap_used, reason = "test code")]

mod executables;
mod files;
mod network;
mod protocol;

pub struct Target {
    pub name: &'static str,
    /// Panics at a fault. `Some` means that the parser made use of the input.
    pub check: fn(&[u8]) -> Option<()>,
    pub seeds: fn() -> Vec<Vec<u8>>,
}

pub const TARGETS: &[Target] = &[
    protocol::FRAMING,
    protocol::SSE,
    protocol::REDACTION,
    files::MANIFESTS,
    files::PACKS,
    executables::EXECUTABLES,
    network::HOST_RULES,
    network::DNS,
    network::SERVER_NAME,
    network::CHALLENGE,
];

fn owned(texts: &[&str]) -> Vec<Vec<u8>> {
    texts.iter().map(|text| text.as_bytes().to_owned()).collect()
}

/// A length to cut the input at, which varies with it.
fn piece_length(input: &[u8]) -> usize {
    1 + usize::from(input.last().unwrap_or(&0) % 32)
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_seed_is_accepted_and_no_cut_of_one_is_a_fault() {
        for target in super::TARGETS {
            for seed in (target.seeds)() {
                assert!(
                    (target.check)(&seed).is_some(),
                    "{}: {}",
                    target.name,
                    seed.escape_ascii()
                );
                for cut in (0..seed.len()).step_by(1 + seed.len() / 40) {
                    (target.check)(&seed[..cut]);
                }
            }
        }
    }
}
