//! Packs the npm package in a git checkout, so that it is installed as a published one is.

use std::path::{Path, PathBuf};

use stockade_store::file;

use super::tools::Npm;
use crate::packages::git::{BUILT, Checkout};
use crate::packages::request::PackageRequest;
use crate::{Context, Error};

/// The scripts with which a repository makes the files that it would publish.
const BUILD_SCRIPTS: &[&str] = &["prepare", "prepack"];

pub(super) fn has_build_script(checkout: &Checkout) -> bool {
    let manifest = checkout.package_json();
    BUILD_SCRIPTS.iter().any(|name| manifest["scripts"][name].is_string())
}

/// Returns the archive, which is in `folder`.
pub(super) fn pack(
    context: Context<'_>,
    request: &PackageRequest<'_>,
    checkout: &Checkout,
    folder: &Path,
) -> Result<PathBuf, Error> {
    // The repository's settings count as local ones. npm itself must not find them, nor the
    // repository's extension for npm, since a download has the user's logins.
    let mut runner = request.runner.clone();
    runner.folder = Some(checkout.project.clone());
    let request = &PackageRequest { runner: &runner, ..*request };
    let npm = Npm::find(context, request)?;
    for name in [".npmrc", ".npm-extension.mjs", ".npm-extension.cjs"] {
        file::remove_if_present(&checkout.project.join(name))?;
    }

    let built = checkout.folder().join(BUILT);
    file::create_private_dir(&built)?;
    let project = checkout.project.to_string_lossy();
    let prefix = format!("--prefix={project}");
    let destination = format!("--pack-destination={}", built.display());
    let pack = ["pack", &prefix, &destination, "--loglevel=error"];
    // npm 10 runs `prepare` despite `--ignore-scripts`, so its shell is one that does nothing.
    let no_scripts = ["--ignore-scripts", "--script-shell=true"];
    if context.allow_scripts && has_build_script(checkout) {
        let install = [&["install", &prefix, "--include=dev"][..], &no_scripts].concat();
        npm.download(checkout.folder(), "Installing what its build needs", &install)?;
        npm.run_scripts(checkout.folder(), "Running package scripts", &["rebuild", &prefix])?;
        npm.run_scripts(
            checkout.folder(),
            "Building it",
            &[&pack[..], &["--", &project]].concat(),
        )?;
    } else {
        npm.run_scripts(
            checkout.folder(),
            "Packing it",
            &[&pack[..], &no_scripts, &["--", &project]].concat(),
        )?;
    }
    checkout.take_archive(request, "tgz", folder)
}
