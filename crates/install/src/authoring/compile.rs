//! Compiles an oracle to a static binary.

use std::path::Path;
use std::process::Command;

use stockade_launch::oracle::MAX_BINARY_BYTES;
use stockade_manifest::oracle::BINARY_NAME;
use stockade_store::file;

use super::tool::run_tool;
use crate::marketplace::Error;

/// Whether a build may change `Cargo.lock`, which lists the reviewed dependencies.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CargoLock {
    MayChange,
    /// The build fails if the file would have to change.
    Frozen,
}

/// Builds a Rust or Go oracle into the file `plugin`. An oracle in another language is left as it
/// is.
pub fn build(folder: &Path, cargo_lock: CargoLock) -> Result<(), Error> {
    if folder.join("Cargo.toml").exists() {
        build_rust(folder, cargo_lock)
    } else if folder.join("go.mod").exists() {
        build_go(folder)
    } else {
        Ok(())
    }
}

fn build_rust(folder: &Path, cargo_lock: CargoLock) -> Result<(), Error> {
    // With an explicit target, `+crt-static` does not apply to build scripts and macros.
    let target = format!("{}-unknown-linux-gnu", std::env::consts::ARCH);
    let mut cargo = Command::new("cargo");
    cargo.args(["build", "--release", "--bin", BINARY_NAME]);
    cargo.args(["--target-dir", "target", "--target", &target]);
    if cargo_lock == CargoLock::Frozen {
        cargo.arg("--locked");
    }
    cargo.env("CARGO_ENCODED_RUSTFLAGS", "-Ctarget-feature=+crt-static");
    run_tool(cargo.current_dir(folder))?;

    let built = folder.join("target").join(target).join("release").join(BINARY_NAME);
    let binary = file::read(&built, MAX_BINARY_BYTES)?;
    Ok(file::write_public(&folder.join(BINARY_NAME), &binary)?)
}

fn build_go(folder: &Path) -> Result<(), Error> {
    let mut go = Command::new("go");
    go.args(["build", "-trimpath", "-o", BINARY_NAME]);
    go.env("CGO_ENABLED", "0");
    Ok(run_tool(go.current_dir(folder))?)
}
