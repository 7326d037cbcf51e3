//! Fuzz targets: what must hold for a parser, whatever its input.
//!
//! Internal to Stockade: no stable API.

#![forbid(unsafe_code)]
#![allow(clippy::unwrap_used, reason = "test code")]

mod client_configs;
mod executables;
mod files;
mod http_relay;
mod network;
mod protocol;
mod target;

pub use target::{Outcome, Target};

pub const TARGETS: &[Target] = &[
    protocol::FRAMING,
    protocol::SSE,
    protocol::REDACTION,
    files::MANIFESTS,
    files::PACKS,
    client_configs::CLIENT_CONFIGS,
    executables::EXECUTABLES,
    network::HOST_RULES,
    network::DNS,
    network::SERVER_NAME,
    network::CHALLENGE,
    http_relay::HTTP_RELAY,
];

#[cfg(test)]
mod tests {
    use super::{Outcome, TARGETS};

    #[test]
    fn each_seed_is_accepted_and_no_cut_of_one_is_a_fault() {
        for target in TARGETS {
            for seed in (target.seeds)() {
                let outcome = (target.check)(&seed);
                assert_eq!(outcome, Outcome::Accepted, "{}: {}", target.name, seed.escape_ascii());
                for cut in (0..seed.len()).step_by(1 + seed.len() / 40) {
                    (target.check)(&seed[..cut]);
                }
            }
        }
    }
}
