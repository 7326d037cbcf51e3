//! Decides what has to be downloaded for a local command.

use std::path::PathBuf;

use stockade_launch::UserContext;
use stockade_manifest::addon::Install;
use stockade_manifest::runner::{self, Invocation, PackageOptions, program_name};
use stockade_manifest::transport::LocalCommand;
use stockade_policy::server::ServerEntry;
use stockade_store::Additions;
use stockade_types::package::{Ecosystem, Package};
use stockade_types::{PackageSpec, template};

use crate::download::platform;
use crate::packages::interpreters::PythonRequest;
use crate::packages::{InstalledCopy, Sources, installed_copy, short_commit, sources_of};
use crate::paths::to_stored;
use crate::{Download, Error, Loaded, Origin, PackageDownload, PackageError};

/// Chooses the download, and rewrites the entry's command to name the program that it will bring.
/// `None` means that the command runs a program that is on this machine already.
pub(super) fn choose_download(
    user: &UserContext,
    loaded: &Loaded,
    additions: &Additions,
    server: &mut ServerEntry,
) -> Result<Option<Download>, Error> {
    if loaded.bundle().is_some() {
        return Ok(Some(Download::Bundle));
    }
    if let Some(artifact) = loaded.manifest.artifacts.get(platform())
        && let Some(command) = server.transport.command_mut()
    {
        command.program.clone_from(&artifact.filename);
        command.pin = Some(artifact.sha256);
        return Ok(Some(Download::Artifact(artifact.clone())));
    }

    let options = PackageOptions {
        folder: settings_folder(loaded, additions),
        is_users_own: additions.package.is_users_own && !loaded.origin.has_author(),
        ..additions.package.clone()
    };
    let Some(mut download) = choose_package(user, loaded, options, server)? else {
        return Ok(None);
    };
    if let Some(bin) = &additions.bin {
        download.bins = vec![bin.clone()];
    }
    check_options(&download)?;
    download.sources = sources_of(user, &download.spec, &download.options, Some(server))?;
    download.sources.notes.extend(note_on_local_copy(user, &download, server));

    if let Some(command) = server.transport.command_mut() {
        let name = download.bins.first().map_or(download.spec.base_name(), String::as_str);
        command.program = name.to_owned();
    }
    server.package = download.spec.in_registry().cloned();
    if let PackageSpec::Git(package) = &download.spec
        && !loaded.origin.has_author()
    {
        server.source = Some(package.to_string());
        server.version = download.options.commit.as_deref().map(short_commit).unwrap_or_default();
    }
    Ok(Some(Download::Package(Box::new(download))))
}

/// `npm:NAME` means the registry's package, while in a project `npx NAME` may mean the project's own.
fn note_on_local_copy(
    user: &UserContext,
    download: &PackageDownload,
    server: &ServerEntry,
) -> Option<String> {
    let package =
        download.spec.in_registry().filter(|package| package.ecosystem == Ecosystem::Npm)?;
    if download.options.runner.is_some() || download.options.folder.is_none() {
        return None;
    }
    let mut npx = Invocation::parse(&["npx", &package.requirement()])?;
    npx.options.folder.clone_from(&download.options.folder);
    let InstalledCopy::Program { command, .. } =
        installed_copy(user, &npx, Some(server)).ok()??
    else {
        return None;
    };
    Some(format!("npx would run {} here, which may be another package", user.abbreviate(&command)))
}

/// Fails if the user has typed an option that only a package can take.
pub(super) fn check_options_used(
    download: Option<&Download>,
    options: &PackageOptions,
) -> Result<(), PackageError> {
    let flag = match download {
        Some(Download::Package(_)) => return Ok(()),
        _ if !options.with.is_empty() => "--with",
        _ if options.python.is_some() => "--python",
        _ => return Ok(()),
    };
    Err(PackageError::OptionWithoutPackage(flag))
}

/// A listed addon is the same in every folder, so no project's settings apply to it.
fn settings_folder(loaded: &Loaded, additions: &Additions) -> Option<PathBuf> {
    match &loaded.origin {
        Origin::Package(_) | Origin::Git(_) | Origin::Typed => additions.package.folder.clone(),
        Origin::File(manifest) => manifest.parent().map(Into::into),
        Origin::Registry(_) | Origin::Pack(_) | Origin::Form(_) => None,
    }
}

/// Finds the package in the source itself, in a runner's command such as `npx NAME`, or in the
/// manifest's `[install]` table. A runner's own words are removed from the entry's command.
fn choose_package(
    user: &UserContext,
    loaded: &Loaded,
    options: PackageOptions,
    server: &mut ServerEntry,
) -> Result<Option<PackageDownload>, Error> {
    let download = |spec, bins, options| {
        Some(PackageDownload { spec, bins, options, sources: Sources::default() })
    };
    match &loaded.origin {
        Origin::Package(package) => {
            return Ok(download(PackageSpec::Registry(package.clone()), Vec::new(), options));
        }
        Origin::Git(package) => {
            return Ok(download(PackageSpec::Git(package.clone()), Vec::new(), options));
        }
        _ => {}
    }
    let Some(command) = server.transport.command().cloned() else { return Ok(None) };
    let install = loaded.manifest.install.as_ref();
    let declared = install.and_then(Install::exact_package).map(PackageSpec::Registry);
    let Some(mut runner) = Invocation::of_manifest(&command) else {
        if declared.is_none() {
            check_may_run_by_itself(user, &command, options.clone(), server)?;
        }
        let mut bins = vec![program_name(&command.program).to_owned()];
        bins.extend(install.and_then(|install| install.bin.clone()));
        return Ok(declared.and_then(|spec| download(spec, bins, options)));
    };

    runner.options = combine(runner.options, options);
    if loaded.origin == Origin::Typed
        && let Some(InstalledCopy::Program { command: program, code }) =
            installed_copy(user, &runner, Some(server))?
    {
        server.code.push(to_stored(&code)?);
        set_command(server, &program.to_string_lossy(), runner.args);
        return Ok(None);
    }
    // A runner without an exact version is left to run by itself, unless `[install]` gives the
    // version, the command was made from a `server.json`, or the user has settings for it. Confined,
    // it would not find those.
    if !runner.spec.is_exact() {
        let sources = sources_of(user, &runner.spec, &runner.options, Some(server))?;
        if let Some(declared) = declared {
            runner.spec = declared;
        } else if loaded.form.is_none() && !sources.restricts() {
            return Ok(None);
        }
    }
    set_command(server, &command.program, runner.args);
    Ok(download(runner.spec, runner.bin.into_iter().collect(), runner.options))
}

/// A runner that cannot become an install runs confined, where it finds none of the user's
/// settings. That is refused if it could then fetch another package than they lead to.
fn check_may_run_by_itself(
    user: &UserContext,
    command: &LocalCommand,
    mut options: PackageOptions,
    server: &ServerEntry,
) -> Result<(), Error> {
    let words: Vec<_> = command.words().collect();
    let Some((runner, _)) = runner::split(&words) else { return Ok(()) };
    options.runner = Some(runner);
    for package in runner::possible_packages(command.words()) {
        if sources_of(user, &PackageSpec::Registry(package), &options, Some(server))?.restricts() {
            return Err(PackageError::RunnerWithoutSettings(runner).into());
        }
    }
    Ok(())
}

fn set_command(server: &mut ServerEntry, program: &str, args: Vec<String>) {
    if let Some(command) = server.transport.command_mut() {
        program.clone_into(&mut command.program);
        command.args = args;
    }
}

/// Adds what the user has typed to what a runner's command line says.
fn combine(written: PackageOptions, typed: PackageOptions) -> PackageOptions {
    PackageOptions {
        with: [written.with, typed.with].concat(),
        python: typed.python.or(written.python),
        runner: written.runner,
        flags: written.flags.iter().map(|flag| template::from_argument(flag)).collect(),
        ..typed
    }
}

fn check_options(download: &PackageDownload) -> Result<(), Error> {
    let PackageOptions { with, python, .. } = &download.options;
    let ecosystem = download.spec.ecosystem();
    if let Some(python) = python {
        if ecosystem == Some(Ecosystem::Npm) {
            return Err(PackageError::PythonForNpm.into());
        }
        PythonRequest::parse(python)?;
    }
    for requirement in with {
        Package::parse(ecosystem.unwrap_or(Ecosystem::Pypi), requirement)?;
    }
    Ok(())
}
