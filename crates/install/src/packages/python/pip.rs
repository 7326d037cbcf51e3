//! Installs with pip: downloads wheels, hashes them, and installs those wheels without the network.

use std::ffi::OsString;

use stockade_launch::remove_tree;
use stockade_store::{Error as StoreError, file};

use super::dist_info::name_and_version;
use super::index::with_index;
use super::pip_settings;
use super::tools::VENV_PYTHON;
use crate::packages::job::Job;
use crate::paths::hash_file;
use crate::{Error, ResolvedPackage};

/// The folder for the downloaded wheels, relative to a job's folder.
const WHEELS: &str = "wheels";

pub(super) fn newest_version(offline: Job<'_>, name: &str) -> Result<Option<String>, Error> {
    let settings = pip_settings::read(offline.context.user)?;
    with_index(offline, settings, |job, archives| {
        download_wheels(job, &[name], &[archives.flags(), &["--no-deps"]].concat())
    })?;
    let wheels = file::entries(&offline.folder.join(WHEELS));
    let Some(wheel) = wheels.first() else { return Ok(None) };
    let (_, version) = name_and_version(wheel);
    Ok(Some(version))
}

pub(super) fn install(
    offline: Job<'_>,
    requirements: &[&str],
) -> Result<Vec<ResolvedPackage>, Error> {
    let settings = pip_settings::read(offline.context.user)?;
    with_index(offline, settings, |job, archives| {
        download_wheels(job, requirements, archives.flags())
    })?;

    let wheels = offline.folder.join(WHEELS);
    let mut resolved = Vec::new();
    let mut args =
        ["-I", "-m", "pip", "install", "--no-index", "--no-deps"].map(OsString::from).to_vec();
    for wheel in file::entries(&wheels) {
        let (name, version) = name_and_version(&wheel);
        resolved.push(ResolvedPackage::from_archive(name, version, hash_file(&wheel)?));
        args.push(wheel.into());
    }

    let job = Job { hint: "a downloaded wheel is broken", ..offline };
    let step = format!("Installing {} packages", resolved.len());
    job.run(&step, &job.folder.join(VENV_PYTHON), &args)?;
    remove_tree(&wheels).map_err(StoreError::io("delete", &wheels))?;
    Ok(resolved)
}

fn download_wheels(job: Job<'_>, requirements: &[&str], flags: &[&str]) -> Result<(), Error> {
    let destination = format!("--wheel-dir={WHEELS}");
    let mut args = vec!["-I", "-m", "pip", "wheel", &destination];
    args.extend(flags);
    args.push("--");
    args.extend(requirements);
    let step = format!("Downloading {} with pip", requirements.join(", "));
    job.run(&step, &job.folder.join(VENV_PYTHON), &args)?;
    Ok(())
}
