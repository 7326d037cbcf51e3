//! Fuzz targets: what must hold for a parser, whatever its input.
//!
//! Internal to Stockade: no stable API.

#![forbid(unsafe_code)]
#![allow(clippy::unwrap_used, reason = "test code")]

mod audit_log;
mod bundles;
mod client_configs;
mod executables;
mod failures;
mod files;
mod forms;
mod network;
mod oracles;
mod project_files;
mod protocol;
mod relay;
mod responses;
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
    relay::http1::HTTP1_RELAY,
    relay::http2::HTTP2_RELAY,
    responses::CODINGS,
    responses::CREDENTIALS,
    failures::FAILURES,
    forms::FORMS,
    bundles::BUNDLE_ARCHIVE,
    bundles::UV_PROJECT,
    project_files::PROJECT_FILES,
    audit_log::AUDIT_LOG,
    oracles::text::ORACLE_TEXT,
    oracles::pdf::ORACLE_PDF,
    oracles::binary::ORACLE_BINARY,
];

#[cfg(test)]
mod tests {
    use super::{Outcome, TARGETS};

    #[test]
    fn each_seed_is_accepted_and_no_cut_of_one_is_a_fault() {
        let mut rejected = Vec::new();
        for target in TARGETS {
            for seed in (target.seeds)() {
                if (target.check)(&seed) == Outcome::Rejected {
                    rejected.push(format!("{}: {}", target.name, seed.escape_ascii()));
                }
                for cut in (0..seed.len()).step_by(1 + seed.len() / 40) {
                    (target.check)(&seed[..cut]);
                }
            }
        }
        assert!(rejected.is_empty(), "{}", rejected.join("\n"));
    }
}
