//! Finds the releases that an install of wheels alone has passed over, and that uvx would have built.

use std::path::Path;

use serde::Deserialize;
use stockade_store::file;
use stockade_types::package::Package;

use super::environment::VENV;
use crate::packages::interpreters::version_fits;
use crate::packages::job::Job;
use crate::{Error, PackageError};

/// The flags that choose among releases, which `uv pip list` does not take.
const RESOLVER_FLAGS: &[&str] = &["--resolution", "--prerelease", "--torch-backend"];

#[derive(Deserialize)]
struct Outdated {
    name: String,
    latest_version: String,
    latest_filetype: String,
}

/// Fails if `package` itself is such a release, and warns of dependencies. Whether a dependency's
/// newest release would have fitted is not known.
pub(super) fn check(job: Job<'_>, uv: &Path, package: &Package) -> Result<(), Error> {
    let mut dependencies = Vec::new();
    for Outdated { name, latest_version, .. } in source_only(job, uv)? {
        if name != package.name {
            dependencies.push(format!("{name} {latest_version}"));
        } else if !package.is_exact()
            && package.version.as_ref().is_none_or(|range| version_fits(&latest_version, range))
        {
            return Err(PackageError::SourceOnly { package: name, version: latest_version }.into());
        }
    }
    if !dependencies.is_empty() {
        let newer = dependencies.join(", ");
        job.context.progress.warn(&format!(
            "older releases were installed than {newer}, which would have to be built"
        ));
    }
    Ok(())
}

fn source_only(job: Job<'_>, uv: &Path) -> Result<Vec<Outdated>, Error> {
    let Some(library) = file::entries(&job.folder.join(VENV).join("lib")).pop() else {
        return Ok(Vec::new());
    };
    // The environment's own Python would run the packages' `.pth` files, with the user's logins.
    let python = format!("--python={}", job.runtime.display());
    let target = format!("--target={}", library.join("site-packages").display());
    let mut args = vec!["pip", "list", "--outdated", "--format=json", &python, &target];
    let flags = job.settings.flags.iter().map(String::as_str);
    args.extend(flags.filter(|flag| !RESOLVER_FLAGS.iter().any(|name| flag.starts_with(name))));
    let listing = match job.output_of("Looking for newer releases without wheels", uv, &args) {
        // The install itself has worked, and an older uv cannot make this list.
        Err(Error::JobFailed { .. }) => return Ok(Vec::new()),
        result => result?,
    };
    let mut outdated: Vec<Outdated> = serde_json::from_slice(&listing).unwrap_or_default();
    outdated.retain(|release| release.latest_filetype == "sdist");
    Ok(outdated)
}
