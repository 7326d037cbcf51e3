//! Installs with uv, which first resolves the requirements to exact versions with hashes.

use std::fmt::Write;
use std::path::Path;

use stockade_types::package::normal_pypi_name;

use super::dist_info::name_and_version;
use super::environment::VENV_PYTHON;
use super::index::{Archives, Index};
use super::uv_settings::{CONSTRAINTS, OVERRIDES};
use super::{
    CONSTRAINTS_FILE, Installed, Wanted, for_lock, from_lock, is_built, passed_over, step_for,
};
use crate::packages::job::Job;
use crate::packages::settings::read_text_or_empty;
use crate::{Error, ResolvedPackage};

/// What the resolver writes. Only an install by uv has this file.
pub(super) const RESOLVED: &str = "requirements.txt";

/// A resolved package, with the requirement that stands for it.
struct Pin {
    requirement: String,
    package: ResolvedPackage,
}

pub(super) fn newest_version(
    offline: Job<'_>,
    uv: &Path,
    index: &Index,
    name: &str,
) -> Result<Option<String>, Error> {
    index.download(offline, |job, archives| {
        let wanted = Wanted { requirements: &[name.to_owned()], ..Wanted::default() };
        resolve(job, uv, wanted, &[archives.flags(), &["--no-deps"]].concat())
    })?;
    Ok(read_pins(offline.folder)?.pop().map(|pin| pin.package.version))
}

pub(super) fn install(
    offline: Job<'_>,
    uv: &Path,
    index: &Index,
    wanted: Wanted<'_>,
) -> Result<Installed, Error> {
    index.download(offline, |job, archives| {
        resolve(job, uv, wanted, archives.flags())?;
        if wanted.team_lock.is_none() {
            for_lock::list_fitting_files(job, uv, RESOLVED, archives.flags())?;
        }
        if !wanted.locked.is_empty() || wanted.team_lock.is_some() {
            keep_locked_hashes(job, wanted)?;
        }
        // The resolver has applied these, and they have no hashes.
        let mut settings = job.settings.clone();
        settings.env.retain(|(name, _)| name != CONSTRAINTS.0 && name != OVERRIDES.0);
        let mut args = vec![
            "pip",
            "install",
            "--python=venv",
            "--require-hashes",
            "--no-deps",
            "--requirement",
            RESOLVED,
        ];
        args.extend(archives.flags());
        args.extend(settings.flags.iter().map(String::as_str));
        Job { settings: &settings, ..job }.run(
            &step_for("Installing", wanted.requirements, "uv"),
            uv,
            &args,
        )?;
        match (archives, wanted.package) {
            (Archives::WheelsOnly, Some(package)) if wanted.team_lock.is_none() => {
                passed_over::check(job, uv, package)
            }
            _ => Ok(()),
        }
    })?;
    let resolved: Vec<_> = read_pins(offline.folder)?.into_iter().map(|pin| pin.package).collect();
    compile_bytecode(offline)?;
    Ok(Installed { lines: for_lock::short_lines(offline.folder, &resolved)?, resolved })
}

/// Builds a wheel of the project in `source`, and puts it in `destination`.
pub(super) fn build_wheel(
    job: Job<'_>,
    uv: &Path,
    source: &str,
    destination: &str,
) -> Result<(), Error> {
    let mut args =
        vec!["build", "--wheel", "--python=venv", "--no-sources", "--out-dir", destination];
    args.extend(job.settings.flags.iter().map(String::as_str));
    args.extend(["--", source]);
    job.run("Building it with uv", uv, &args)?;
    Ok(())
}

/// Writes the exact versions and their hashes to [`RESOLVED`].
fn resolve(job: Job<'_>, uv: &Path, wanted: Wanted<'_>, flags: &[&str]) -> Result<(), Error> {
    let mut lines = wanted.requirements.to_vec();
    if !wanted.constraints.is_empty() {
        job.write(CONSTRAINTS_FILE, &wanted.constraints.join("\n"))?;
        // As a flag, it would replace the user's own constraints.
        lines.push(format!("--constraint {CONSTRAINTS_FILE}"));
    }
    job.write("requirements.in", &lines.join("\n"))?;
    // uv would prefer the versions that an earlier attempt chose.
    job.write(RESOLVED, "")?;
    let mut args = vec![
        "pip",
        "compile",
        "--python=venv",
        "--generate-hashes",
        "--no-header",
        "--no-annotate",
    ];
    args.extend(flags);
    args.extend(job.settings.flags.iter().map(String::as_str));
    args.extend(["--quiet", "--output-file", RESOLVED, "requirements.in"]);
    job.run(&step_for("Resolving", wanted.requirements, "uv"), uv, &args)?;
    Ok(())
}

/// Rewrites [`RESOLVED`] so that no file which was added to a locked release since is accepted.
fn keep_locked_hashes(job: Job<'_>, wanted: Wanted<'_>) -> Result<(), Error> {
    let mut text = String::new();
    for Pin { requirement, mut package } in read_pins(job.folder)? {
        if let Some(known) = wanted.locked.iter().find(|known| known.name == package.name) {
            package.hashes.clone_from(&known.hashes);
        }
        if let Some(lock) = wanted.team_lock
            && !is_built(job.folder, &package.name)
        {
            package.hashes = from_lock::allowed_hashes(lock, &package)?;
        }
        text.push_str(&requirement);
        for hash in &package.hashes {
            // Writing to a `String` cannot fail.
            let _ = write!(text, " \\\n    --hash={hash}");
        }
        text.push('\n');
    }
    job.write(RESOLVED, &text)
}

/// Reads [`RESOLVED`], in which each `NAME==VERSION` or `NAME @ WHEEL` is followed by its hashes.
fn read_pins(folder: &Path) -> Result<Vec<Pin>, Error> {
    let mut pins: Vec<Pin> = Vec::new();
    for line in read_text_or_empty(&folder.join(RESOLVED))?.lines() {
        let line = line.trim_end_matches('\\').trim();
        if let Some(hash) = line.strip_prefix("--hash=") {
            if let Some(pin) = pins.last_mut() {
                pin.package.hashes.push(hash.to_owned());
            }
            continue;
        }
        let requirement = line.split(" ;").next().unwrap_or_default();
        let (name, version) = if let Some((name, address)) = requirement.split_once(" @ ") {
            (name, name_and_version(address.replace("%2B", "+").as_ref()).1)
        } else if let Some((name, version)) = requirement.split_once("==") {
            (name, version.to_owned())
        } else {
            continue;
        };
        let package = ResolvedPackage { name: normal_pypi_name(name), version, hashes: Vec::new() };
        pins.push(Pin { requirement: line.to_owned(), package });
    }
    Ok(pins)
}

/// Compiles the installed code now, because a confined addon cannot write its own bytecode.
fn compile_bytecode(offline: Job<'_>) -> Result<(), Error> {
    // `-S` keeps a package's `.pth` file from running. The script ignores a file that does not
    // compile, which `-m compileall` would report as a failure.
    let script = "import compileall; compileall.compile_dir('venv/lib', quiet=2)";
    let python = offline.folder.join(VENV_PYTHON);
    offline.run("Compiling bytecode", &python, &["-I", "-S", "-c", script])?;
    Ok(())
}
