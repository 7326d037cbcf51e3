//! Holds the binary to every earlier release, each of which has a folder here.
//!
//! - [`offered`] fails when something that a release offered is gone. Additions and reworded
//!   messages do not fail it.
//! - [`state`] opens the files that a release wrote, and uses them.
//! - [`sdk`] compiles against the oracle SDK's public API.
//!
//! These tests treat the binary as a black box, so they import none of the internal crates.
//!
//! # Recording a release
//!
//! First extend the scenarios, the files in `offered/samples` and the lists of hidden words in
//! `offered/commands.rs` with whatever the release adds. Then record its binary:
//!
//! ```sh
//! STOCKADE_RECORD_RELEASE=1 STOCKADE_RELEASE_BINARY=/path/to/stockade \
//!     cargo test -p stockade --test it release::
//! ```
//!
//! That writes a folder named after the binary's version, and checks the binary against every
//! folder. It never replaces a folder that exists. Read the new files, and run the tests once more
//! without the variables, which also finds a `--json` output that has no scenario.
//! `STOCKADE_RELEASE_BINARY` alone checks that binary and writes nothing.
//!
//! To withdraw something on purpose, delete its lines from the releases' text files, so that the
//! commit shows what users lose. Never edit a `state` folder: users still have those files.

mod console;
mod facts;
mod offered;
mod sdk;
mod stand_ins;
mod state;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs};

use stockade_testkit::{User, World};

const DATA: &str = "~/.local/share/stockade";

/// One release's recorded data.
struct Release {
    version: String,
    folder: PathBuf,
}

impl Release {
    fn named(version: &str) -> Self {
        Self { version: version.to_owned(), folder: releases_folder().join(version) }
    }

    fn all() -> Vec<Self> {
        let mut releases = Vec::new();
        for entry in fs::read_dir(releases_folder()).unwrap() {
            let name = entry.unwrap().file_name().into_string().unwrap();
            if name.starts_with(|first: char| first.is_ascii_digit()) {
                releases.push(Self::named(&name));
            }
        }
        assert!(!releases.is_empty(), "no release is recorded in {:?}", releases_folder());
        releases.sort_by(|left, right| left.version.cmp(&right.version));
        releases
    }

    /// The release whose folder this run writes, if it was asked to write one.
    fn being_recorded() -> Option<&'static Self> {
        static NEW: LazyLock<Option<Release>> = LazyLock::new(Release::begin_recording);
        NEW.as_ref()
    }

    fn begin_recording() -> Option<Self> {
        env::var_os("STOCKADE_RECORD_RELEASE")?;
        assert!(release_binary().is_some(), "name the binary in STOCKADE_RELEASE_BINARY");
        let printed = world().run("--version").ok().stdout;
        let release = Self::named(printed.split_whitespace().last().unwrap());
        if let Err(error) = fs::create_dir(&release.folder) {
            panic!("cannot record into {:?}: {error}", release.folder);
        }
        Some(release)
    }
}

fn releases_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/it/release")
}

fn release_binary() -> Option<PathBuf> {
    env::var_os("STOCKADE_RELEASE_BINARY").map(PathBuf::from)
}

/// A temporary home, with the binary that is being checked or recorded.
fn world() -> World {
    World::new(release_binary().unwrap_or_else(crate::stockade), User::Current)
}

fn sha256_hex(bytes: impl AsRef<[u8]>) -> String {
    let digest = sigstore_verify::crypto::sha256(bytes.as_ref());
    digest.as_bytes().iter().map(|byte| format!("{byte:02x}")).collect()
}
