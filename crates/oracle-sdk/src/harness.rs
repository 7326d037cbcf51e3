//! Runs an oracle's fixtures from `cargo test`, in the real sandbox.
//!
//! ```no_run
//! # let binary = "";
//! // In an integration test, `binary` is `env!("CARGO_BIN_EXE_plugin")`.
//! stockade_oracle_sdk::harness::check(env!("CARGO_MANIFEST_DIR"), binary);
//! ```

use std::path::Path;
use std::process::Command;

/// Does what `stockade oracle test` does, with a binary that is already built. It runs the
/// `stockade` on PATH, or the one that the variable `STOCKADE` names.
///
/// # Panics
///
/// With the report, if a fixture gets another answer than `testdata/expected.toml` lists, if a
/// damaged one crashes the oracle, or if Stockade cannot be run.
#[track_caller]
pub fn check(folder: impl AsRef<Path>, binary: impl AsRef<Path>) {
    let mut stockade =
        Command::new(std::env::var_os("STOCKADE").unwrap_or_else(|| "stockade".into()));
    let ran = stockade
        .args(["oracle", "test"])
        .arg(folder.as_ref())
        .arg("--binary")
        .arg(binary.as_ref())
        .output();
    let report = match &ran {
        Ok(output) => {
            String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned()
        }
        Err(error) => format!("could not run `stockade`: {error}; put it on PATH, or set STOCKADE"),
    };
    assert!(ran.is_ok_and(|output| output.status.success()), "{report}");
}
