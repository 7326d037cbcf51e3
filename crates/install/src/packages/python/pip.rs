//! Installs with pip: downloads wheels, hashes them, and installs those wheels without the network.

use std::cell::RefCell;
use std::ffi::OsString;
use std::path::Path;

use stockade_launch::remove_tree;
use stockade_store::{Error as StoreError, file};
use stockade_types::package::normal_pypi_name;

use super::dist_info::name_and_version;
use super::environment::VENV_PYTHON;
use super::index::Index;
use super::{CONSTRAINTS_FILE, Installed, Wanted, from_lock, is_built, step_for};
use crate::locked_code::{LockedPackage, Packages, PythonCode};
use crate::packages::job::Job;
use crate::paths::hash_file;
use crate::{Error, PackageError, ResolvedPackage};

/// The folder for the downloaded wheels, relative to a job's folder.
const WHEELS: &str = "wheels";
/// The folder for a source archive that is downloaded for its hash.
const SOURCE: &str = "source";
/// The requirement that [`download_locked`] gives pip.
const LOCKED_FILE: &str = "locked.in";

pub(super) fn newest_version(
    offline: Job<'_>,
    index: &Index,
    name: &str,
) -> Result<Option<String>, Error> {
    index.download(offline, |job, archives| {
        download_wheels(job, &[name.to_owned()], &[archives.flags(), &["--no-deps"]].concat())?;
        Ok(())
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
) -> Result<Installed, Error> {
    let lines = RefCell::new(Packages::new());
    index.download(offline, |job, archives| {
        let mut flags = archives.flags().to_vec();
        if !wanted.constraints.is_empty() {
            job.write(CONSTRAINTS_FILE, &wanted.constraints.join("\n"))?;
            flags.extend(["--constraint", CONSTRAINTS_FILE]);
        }
        let output = download_wheels(job, wanted.requirements, &flags)?;
        match wanted.team_lock {
            Some(lock) => keep_to_lock(job, lock, archives.flags())?,
            None => *lines.borrow_mut() = lines_of_sources(job, &output)?,
        }
        Ok(())
    })?;

    let wheels = offline.folder.join(WHEELS);
    let mut resolved = Vec::new();
    let mut args =
        ["-I", "-m", "pip", "install", "--no-index", "--no-deps"].map(OsString::from).to_vec();
    for wheel in file::entries(&wheels) {
        let package = package_in(&wheel)?;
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
    Ok(Installed { resolved, lines: lines.into_inner() })
}

fn package_in(wheel: &Path) -> Result<ResolvedPackage, Error> {
    let (name, version) = name_and_version(wheel);
    Ok(ResolvedPackage::from_archive(name, version, hash_file(wheel)?))
}

/// Replaces each wheel whose hash is not in the lock. pip may have built it from the locked source
/// archive, or have preferred it to the locked wheel.
fn keep_to_lock(job: Job<'_>, lock: &PythonCode, flags: &[&str]) -> Result<(), Error> {
    for wheel in file::entries(&job.folder.join(WHEELS)) {
        let package = package_in(&wheel)?;
        if is_built(job.folder, &package.name) {
            continue;
        }
        let line = from_lock::line_for(lock, &package)?;
        if line.has_any_of(&package.hashes) {
            continue;
        }
        file::remove_if_present(&wheel)?;
        match download_locked(job, &package.name, line, flags) {
            Err(Error::JobFailed { .. }) => {
                return Err(from_lock::other_wheel(lock, line, &package).into());
            }
            result => result?,
        }
    }
    Ok(())
}

fn download_locked(
    job: Job<'_>,
    name: &str,
    line: &LockedPackage,
    flags: &[&str],
) -> Result<(), Error> {
    let hashes = line.hashes.join(" --hash=");
    job.write(LOCKED_FILE, &format!("{name}=={} --hash={hashes}", line.version))?;
    let flags = [flags, &["--no-deps", "--require-hashes", "--requirement", LOCKED_FILE]].concat();
    run_wheel(job, &format!("Downloading the locked {name} with pip"), WHEELS, &flags, &[])?;
    Ok(())
}

/// A wheel that pip has built differs from build to build, so a lock gets its source's hash.
/// `output` is that of the download.
fn lines_of_sources(job: Job<'_>, output: &str) -> Result<Packages, Error> {
    let built = output.lines().filter_map(|line| line.trim().strip_prefix("Successfully built "));
    let built: Vec<_> = built.flat_map(str::split_whitespace).map(normal_pypi_name).collect();
    let mut lines = Packages::new();
    for wheel in file::entries(&job.folder.join(WHEELS)) {
        let (name, version) = name_and_version(&wheel);
        if !built.contains(&name) {
            continue;
        }
        let requirement = format!("{name}=={version}");
        let mut args = vec!["-I", "-m", "pip", "download", "--no-deps", "--dest", SOURCE];
        args.extend(job.settings.flags.iter().map(String::as_str));
        args.extend(["--", &requirement]);
        job.run(&format!("Hashing the source of {name}"), &job.folder.join(VENV_PYTHON), &args)?;
        let folder = job.folder.join(SOURCE);
        if let [archive] = &file::entries(&folder)[..] {
            let hash = format!("sha256:{}", hash_file(archive)?);
            lines.insert(name, LockedPackage::new(&version, vec![hash]));
        }
        remove_tree(&folder).map_err(StoreError::io("delete", &folder))?;
    }
    Ok(lines)
}

/// Builds a wheel of the project in `source`, and puts it in `destination`.
pub(super) fn build_wheel(job: Job<'_>, source: &str, destination: &str) -> Result<(), Error> {
    run_wheel(job, "Building it with pip", destination, &["--no-deps"], &[source.to_owned()])?;
    Ok(())
}

fn download_wheels(job: Job<'_>, requirements: &[String], flags: &[&str]) -> Result<String, Error> {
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
) -> Result<String, Error> {
    let mut args = vec!["-I", "-m", "pip", "wheel", "--wheel-dir", destination];
    args.extend(flags);
    args.extend(job.settings.flags.iter().map(String::as_str));
    args.push("--");
    args.extend(requirements.iter().map(String::as_str));
    match job.run(step, &job.folder.join(VENV_PYTHON), &args) {
        Err(Error::JobFailed { output, .. }) if output.contains("no such option: --uploaded") => {
            Err(PackageError::PipHasNoCooldown.into())
        }
        result => result,
    }
}
