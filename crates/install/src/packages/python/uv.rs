//! Installs with uv, which first resolves the requirements to exact versions with hashes.

use std::path::Path;

use stockade_store::file;
use stockade_types::package::normal_pypi_name;

use super::index::with_index;
use super::tools::VENV_PYTHON;
use super::uv_settings;
use crate::packages::job::Job;
use crate::packages::settings::read_text_or_empty;
use crate::{Error, ResolvedPackage};

pub(super) fn newest_version(
    offline: Job<'_>,
    uv: &Path,
    name: &str,
) -> Result<Option<String>, Error> {
    let settings = uv_settings::read(offline.context.user)?;
    with_index(offline, settings, |job, archives| {
        resolve(job, uv, &[name], &[archives.flags(), &["--no-deps"]].concat())
    })?;
    Ok(read_resolved(offline.folder)?.pop().map(|package| package.version))
}

pub(super) fn install(
    offline: Job<'_>,
    uv: &Path,
    requirements: &[&str],
) -> Result<Vec<ResolvedPackage>, Error> {
    let settings = uv_settings::read(offline.context.user)?;
    with_index(offline, settings, |job, archives| {
        resolve(job, uv, requirements, archives.flags())?;
        let mut args = vec!["pip", "install", "--python=venv", "--require-hashes"];
        args.push("--requirement=requirements.txt");
        args.extend(archives.flags());
        job.run(&format!("Installing {} with uv", requirements.join(", ")), uv, &args)?;
        Ok(())
    })?;
    let resolved = read_resolved(offline.folder)?;
    compile_bytecode(offline)?;
    Ok(resolved)
}

/// Writes the exact versions and their hashes to `requirements.txt`.
fn resolve(job: Job<'_>, uv: &Path, requirements: &[&str], flags: &[&str]) -> Result<(), Error> {
    file::write(&job.folder.join("requirements.in"), requirements.join("\n").as_bytes())?;
    let mut args = vec![
        "pip",
        "compile",
        "--python=venv",
        "--generate-hashes",
        "--no-header",
        "--no-annotate",
    ];
    args.extend(flags);
    args.extend(["--quiet", "--output-file=requirements.txt", "requirements.in"]);
    job.run(&format!("Resolving {} with uv", requirements.join(", ")), uv, &args)?;
    Ok(())
}

/// Reads `requirements.txt`, in which each `NAME==VERSION` line is followed by `--hash=` lines.
fn read_resolved(folder: &Path) -> Result<Vec<ResolvedPackage>, Error> {
    let text = read_text_or_empty(&folder.join("requirements.txt"))?;
    let mut resolved: Vec<ResolvedPackage> = Vec::new();
    for first_word in text.lines().filter_map(|line| line.split_whitespace().next()) {
        if let Some(hash) = first_word.strip_prefix("--hash=")
            && let Some(package) = resolved.last_mut()
        {
            package.hashes.push(hash.to_owned());
        } else if let Some((name, version)) = first_word.split_once("==") {
            let name = normal_pypi_name(name);
            resolved.push(ResolvedPackage { name, version: version.into(), hashes: Vec::new() });
        }
    }
    Ok(resolved)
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
