//! Installs with pip: downloads wheels, hashes them, and installs those wheels without the network.

use std::ffi::OsString;

use stockade_launch::remove_tree;
use stockade_store::{Error as StoreError, file};

use super::dist_info::name_and_version;
use super::environment::VENV_PYTHON;
use super::index::Index;
use super::{CONSTRAINTS_FILE, Wanted, step_for};
use crate::packages::job::Job;
use crate::paths::hash_file;
use crate::{Error, PackageError, ResolvedPackage};

/// The folder for the downloaded wheels, relative to a job's folder.
const WHEELS: &str = "wheels";

pub(super) fn newest_version(
    offline: Job<'_>,
    index: &Index,
    name: &str,
) -> Result<Option<String>, Error> {
    index.download(offline, |job, archives| {
        download_wheels(job, &[name.to_owned()], &[archives.flags(), &["--no-deps"]].concat())
    })?;
    let wheels = file::entries(&offline.folder.join(WHEELS));
    let Some(wheel) = wheels.first() else { return Ok(None) };
    let (_, version) = name_and_version(wheel);
    Ok(Some(version))
}

pub(super) fn install(
    offline: Job<'_>,
    index: &Index,
    wanted: Wanted<'_>,
) -> Result<Vec<ResolvedPackage>, Error> {
    index.download(offline, |job, archives| {
        let mut flags = archives.flags().to_vec();
        if !wanted.constraints.is_empty() {
            job.write(CONSTRAINTS_FILE, &wanted.constraints.join("\n"))?;
            flags.extend(["--constraint", CONSTRAINTS_FILE]);
        }
        download_wheels(job, wanted.requirements, &flags)
    })?;

    let wheels = offline.folder.join(WHEELS);
    let mut resolved = Vec::new();
    let mut args =
        ["-I", "-m", "pip", "install", "--no-index", "--no-deps"].map(OsString::from).to_vec();
    for wheel in file::entries(&wheels) {
        let (name, version) = name_and_version(&wheel);
        let package = ResolvedPackage::from_archive(name, version, hash_file(&wheel)?);
        let known = wanted.locked.iter().find(|known| known.name == package.name);
        if known.is_some_and(|known| !known.hashes.contains(&package.hashes[0])) {
            return Err(PackageError::OtherFiles(package.name).into());
        }
        resolved.push(package);
        args.push(wheel.into());
    }

    let job = Job { hint: "a downloaded wheel is broken", ..offline };
    let step = format!("Installing {} packages", resolved.len());
    job.run(&step, &job.folder.join(VENV_PYTHON), &args)?;
    remove_tree(&wheels).map_err(StoreError::io("delete", &wheels))?;
    Ok(resolved)
}

/// Builds a wheel of the project in `source`, and puts it in `destination`.
pub(super) fn build_wheel(job: Job<'_>, source: &str, destination: &str) -> Result<(), Error> {
    run_wheel(job, "Building it with pip", destination, &["--no-deps"], &[source.to_owned()])
}

fn download_wheels(job: Job<'_>, requirements: &[String], flags: &[&str]) -> Result<(), Error> {
    // An attempt with another Python may have left wheels that do not fit this one.
    let earlier = job.folder.join(WHEELS);
    if earlier.exists() {
        remove_tree(&earlier).map_err(StoreError::io("delete", &earlier))?;
    }
    run_wheel(job, &step_for("Downloading", requirements, "pip"), WHEELS, flags, requirements)
}

fn run_wheel(
    job: Job<'_>,
    step: &str,
    destination: &str,
    flags: &[&str],
    requirements: &[String],
) -> Result<(), Error> {
    let mut args = vec!["-I", "-m", "pip", "wheel", "--wheel-dir", destination];
    args.extend(flags);
    args.extend(job.settings.flags.iter().map(String::as_str));
    args.push("--");
    args.extend(requirements.iter().map(String::as_str));
    match job.run(step, &job.folder.join(VENV_PYTHON), &args) {
        Err(Error::JobFailed { output, .. }) if output.contains("no such option: --uploaded") => {
            Err(PackageError::PipHasNoCooldown.into())
        }
        result => result.map(drop),
    }
}
