//! For those who write oracles and publish them.
//!
//! Compilers, git and cosign run here as the user's own tools, on the user's own project, and so
//! are not confined. The oracle that they produce is.

mod exercise;
mod publish;
mod review;
mod scaffold;
mod sources;

use std::path::Path;
use std::process::{Command, Stdio};

use stockade_launch::oracle::LARGEST_BINARY_BYTES;
use stockade_manifest::oracle::BINARY_NAME;
use stockade_store::file;

pub use self::exercise::{Exercised, exercise};
pub use self::publish::{Publication, Signing};
pub use self::review::{Finding, Review, review};
pub use self::scaffold::{new_marketplace, new_oracle};
use crate::marketplace::Error;

/// Builds a Rust or Go oracle statically, into `plugin`. Any other is left as it is.
/// `is_locked` forbids a change to the dependencies that were reviewed.
pub fn build(folder: &Path, is_locked: bool) -> Result<(), Error> {
    if folder.join("Cargo.toml").exists() {
        // With a target named, the flag reaches neither build scripts nor macros.
        let target = format!("{}-unknown-linux-gnu", std::env::consts::ARCH);
        let mut cargo = Command::new("cargo");
        cargo.args([
            "build",
            "--release",
            "--bin",
            BINARY_NAME,
            "--target-dir",
            "target",
            "--target",
            &target,
        ]);
        cargo.args(is_locked.then_some("--locked"));
        run(cargo
            .env("CARGO_ENCODED_RUSTFLAGS", "-Ctarget-feature=+crt-static")
            .current_dir(folder))?;
        let built = folder.join("target").join(target).join("release").join(BINARY_NAME);
        file::write_public(&folder.join(BINARY_NAME), &file::read(&built, LARGEST_BINARY_BYTES)?)?;
    } else if folder.join("go.mod").exists() {
        let mut go = Command::new("go");
        run(go
            .args(["build", "-trimpath", "-o", BINARY_NAME])
            .env("CGO_ENABLED", "0")
            .current_dir(folder))?;
    }
    Ok(())
}

/// What the tool prints is progress, and goes to standard error.
fn run(command: &mut Command) -> Result<(), Error> {
    let program = command.get_program().to_string_lossy().into_owned();
    match command.stdout(Stdio::from(std::io::stderr())).status() {
        Ok(status) if status.success() => Ok(()),
        Ok(_) => Err(Error::ToolFailed(program)),
        Err(source) => Err(Error::NoTool { program, source }),
    }
}
