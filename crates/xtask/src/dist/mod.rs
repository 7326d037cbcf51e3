//! `cargo xtask dist`: this machine's packages, in `target/dist`.

mod archive;
pub(crate) mod binary;
mod contents;
mod crates;
mod debian;
mod formula;
mod gather;
pub(crate) mod glibc;
mod licences;
mod npm;
pub(crate) mod platform;
mod sbom;
mod wheel;

use std::fs;
use std::path::{Path, PathBuf};

use self::contents::Contents;
use self::platform::{Platform, System};
use crate::system::{given_binary, repository};

pub(crate) const VERSION: &str = env!("CARGO_PKG_VERSION");
const LICENCE: &str = env!("CARGO_PKG_LICENSE");
const SUMMARY: &str = "Run an AI agent's extensions without trusting them";
const USAGE: &str = "usage: cargo xtask dist [--url URL] [--gather FOLDER]
  --url URL        where the files will be downloaded from, for the Homebrew formula
  --gather FOLDER  build nothing; write the formula and the checksums for every platform's files";

/// Prints the path of each file that belongs to the release.
pub(crate) fn run(arguments: &[&str]) -> bool {
    match make(arguments) {
        Ok(files) => {
            for file in files {
                println!("{}", file.display());
            }
            true
        }
        Err(problem) => {
            println!("error: {problem}");
            false
        }
    }
}

fn make(arguments: &[&str]) -> Result<Vec<PathBuf>, String> {
    if VERSION.contains('-') {
        return Err(format!("pip and dpkg would misread {VERSION}. Release it as X.Y.Z"));
    }
    let mut url = None;
    let mut gathered = None;
    for pair in arguments.chunks(2) {
        match *pair {
            ["--url", value] => url = Some(formula::checked_url(value)?),
            ["--gather", folder] => gathered = Some(Path::new(folder)),
            _ => return Err(format!("`{}` is not understood\n{USAGE}", pair.join(" "))),
        }
    }
    match gathered {
        Some(folder) => gather::write(folder, &Platform::ALL, url),
        None => {
            let platform = Platform::of_this_machine()?;
            // Cargo builds the `dist` profile here too, so the folder is not ours to empty.
            let folder = repository().join("target/dist");
            let binary = given_binary().map_or_else(binary::build, Ok)?;
            package(&binary, platform, &folder)?;
            gather::write(&folder, &[platform], url)
        }
    }
}

/// Writes the packages that carry `binary`, which has to run on this machine.
pub(crate) fn package(binary: &Path, platform: Platform, folder: &Path) -> Result<(), String> {
    if platform.system == System::Linux {
        glibc::check(binary)?;
    }
    let contents = Contents::collect(binary, platform)?;
    fs::create_dir_all(folder).unwrap();
    let write = |name: String, bytes: &[u8]| fs::write(folder.join(name), bytes).unwrap();
    let tarball = archive::under(&platform.stem(), contents.prefix());
    write(platform.tarball(), &archive::tar_gz(&tarball));
    write(platform.npm_package(), &npm::package(&contents, platform));
    write(platform.wheel(), &wheel::package(&contents, platform));
    write(platform.sbom(), contents.sbom.as_bytes());
    if let Some(name) = platform.debian_package() {
        write(name, &debian::package(&contents, platform));
    }
    Ok(())
}
