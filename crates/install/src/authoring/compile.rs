//! Compiles an oracle to a static binary.

use std::path::Path;
use std::process::Command;

use stockade_launch::oracle::MAX_BINARY_BYTES;
use stockade_manifest::oracle::BINARY_NAME;
use stockade_store::file;

use super::tool::run_tool;
use crate::marketplace::Error;

/// Builds a Rust or Go oracle into the file `plugin`. An oracle in another language is left as it
/// is. `is_locked` forbids any change to `Cargo.lock`, which lists the reviewed dependencies.
pub fn build(folder: &Path, is_locked: bool) -> Result<(), Error> {
    if folder.join("Cargo.toml").exists() {
        let extra_flags: &[&str] = if is_locked { &["--locked"] } else { &[] };
        build_rust(folder, extra_flags)
    } else if folder.join("go.mod").exists() {
        build_go(folder)
    } else {
        Ok(())
    }
}

fn build_rust(folder: &Path, extra_flags: &[&str]) -> Result<(), Error> {
    // With an explicit target, `+crt-static` does not apply to build scripts and macros.
    let target = format!("{}-unknown-linux-gnu", std::env::consts::ARCH);
    let mut cargo = Command::new("cargo");
    cargo.args(["build", "--release", "--bin", BINARY_NAME]);
    cargo.args(["--target-dir", "target", "--target", &target]);
    cargo.args(extra_flags);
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
    run_tool(go.current_dir(folder))
}
