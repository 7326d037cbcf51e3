//! Decides what has to be downloaded for a local command.

use stockade_manifest::addon::Install;
use stockade_manifest::runner::{Invocation, program_name};
use stockade_manifest::transport::LocalCommand;
use stockade_types::package::Package;

use crate::download::platform;
use crate::{Download, Loaded, Origin};

/// The fields of a [`Download::Package`], before `--bin` is applied.
struct PackageChoice {
    package: Package,
    bins: Vec<String>,
    python: Option<String>,
}

/// Chooses the download, and rewrites `command` to name the program that the download will bring.
/// `None` means that the command runs a program that is on this machine already.
pub(super) fn choose_download(
    loaded: &Loaded,
    requested_bin: Option<&str>,
    command: &mut LocalCommand,
) -> Option<Download> {
    if loaded.bundle().is_some() {
        return Some(Download::Bundle);
    }
    if let Some(artifact) = loaded.manifest.artifacts.get(platform()) {
        command.program.clone_from(&artifact.filename);
        command.pin = Some(artifact.sha256);
        return Some(Download::Artifact(artifact.clone()));
    }

    let PackageChoice { package, mut bins, python } = choose_package(loaded, command)?;
    if let Some(bin) = requested_bin {
        bins = vec![bin.to_owned()];
    }
    command.program = match bins.first() {
        Some(bin) => bin.clone(),
        None => package.base_name().to_owned(),
    };
    Some(Download::Package { package, bins, python })
}

/// Finds the package in the source itself, in a runner's command such as `npx NAME`, or in the
/// manifest's `[install]` table. A runner's own words are removed from `command`.
fn choose_package(loaded: &Loaded, command: &mut LocalCommand) -> Option<PackageChoice> {
    if let Origin::Package(package) = &loaded.origin {
        return Some(PackageChoice { package: package.clone(), bins: Vec::new(), python: None });
    }

    let install = loaded.manifest.install.as_ref();
    let declared = install.and_then(Install::exact_package);
    // A runner without an exact version is left as it is, unless `[install]` gives the version or
    // the command was made from a `server.json`.
    if let Some(runner) = Invocation::parse(&command.words().collect::<Vec<_>>())
        && (runner.package.is_exact() || declared.is_some() || loaded.form.is_some())
    {
        command.args = runner.args;
        let package = match declared {
            Some(declared) if !runner.package.is_exact() => declared,
            _ => runner.package,
        };
        let bins = runner.bin.into_iter().collect();
        return Some(PackageChoice { package, bins, python: runner.python });
    }

    let package = declared?;
    let mut bins = vec![program_name(&command.program).to_owned()];
    if let Some(bin) = install.and_then(|install| install.bin.clone()) {
        bins.push(bin);
    }
    Some(PackageChoice { package, bins, python: None })
}
