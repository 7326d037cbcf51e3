//! Installs from an npm registry.

mod package_lock;
mod settings;

use std::path::{Path, PathBuf};

use stockade_launch::{UserContext, program};
use stockade_permissions::Network;
use stockade_store::file;

use self::package_lock::PackageLock;
use super::job::Job;
use super::request::{InstalledPackage, PackageRequest, script_header};
use super::settings::Settings;
use crate::error::LockfileError;
use crate::{Context, Error};

/// The user's npm and Node.
struct Npm {
    program: PathBuf,
    node: PathBuf,
    /// The settings for downloading: the user's registry and logins, and no package scripts.
    download_settings: Settings,
    /// The settings for running package scripts, which have no registry and no logins.
    script_settings: Settings,
}

impl Npm {
    fn find(user: &UserContext, request: &PackageRequest<'_>) -> Result<Self, Error> {
        let node = request.find_tool(user, "node")?;
        let program = request.find_tool(user, "npm")?;

        let mut script_settings = Settings::default();
        add_common_settings(&mut script_settings, &program);

        let mut download_settings = settings::read(user, &node)?;
        add_common_settings(&mut download_settings, &program);
        // As variables, these also reach the nested npm that would prepare a git dependency.
        download_settings.set_variable("npm_config_ignore_scripts", "true");
        download_settings.set_variable("npm_config_git", "/bin/false");
        Ok(Self { program, node, download_settings, script_settings })
    }

    fn download_job<'a>(
        &'a self,
        context: Context<'a>,
        request: &PackageRequest<'a>,
        folder: &'a Path,
    ) -> Job<'a> {
        Job {
            context,
            permit: request.permit,
            folder,
            runtime: &self.node,
            settings: &self.download_settings,
            network: &Network::Any,
            hint: "check the package's name and version, and your npm registry settings",
        }
    }
}

/// Lets npm read its own code, and turns off its global config and its optional requests.
fn add_common_settings(settings: &mut Settings, npm: &Path) {
    let real_path = file::resolve(npm);
    if let Some(code) = real_path.ancestors().find(|folder| folder.ends_with("node_modules/npm")) {
        settings.readable.push(code.to_owned());
    }
    settings.set_variable("npm_config_globalconfig", "~/none");
    settings.set_variable("npm_config_update_notifier", "false");
    settings.set_variable("npm_config_audit", "false");
    settings.set_variable("npm_config_fund", "false");
}

pub(super) fn newest_version(
    context: Context<'_>,
    request: &PackageRequest<'_>,
    folder: &Path,
) -> Result<Option<String>, Error> {
    let npm = Npm::find(context.user, request)?;
    let job = npm.download_job(context, request, folder);
    let name = &request.package.name;
    let args = ["view", "--prefix=.", "--loglevel=error", "--", name, "version"];
    let output = job.run(&format!("Asking npm about {name}"), &npm.program, &args)?;
    let version = output.split_whitespace().rfind(|word| semver::Version::parse(word).is_ok());
    Ok(version.map(str::to_owned))
}

pub(super) fn install(
    context: Context<'_>,
    request: &PackageRequest<'_>,
    folder: &Path,
) -> Result<InstalledPackage, Error> {
    let npm = Npm::find(context.user, request)?;
    let job = npm.download_job(context, request, folder);
    file::write(&folder.join("package.json"), br#"{"private": true}"#)?;
    let requirement = request.package.requirement();
    let args =
        ["install", "--prefix=.", "--save-exact", "--lockfile-version=3", "--", &requirement];
    job.run(&format!("Installing {requirement} with npm"), &npm.program, &args)?;

    // npm's own record is read before any package script could rewrite it.
    let package_lock = PackageLock::read(folder)?;
    let resolved = package_lock.resolved_packages(request)?;
    let location = format!("node_modules/{}", request.package.name);
    let Some(package) = package_lock.packages.get(&location) else {
        return Err(request.no_lockfile(LockfileError::NotInstalledByNpm));
    };
    if context.allow_scripts {
        let hint = "a package's own script failed";
        let job = Job { settings: &npm.script_settings, hint, ..job };
        let args = ["rebuild", "--prefix=.", "--foreground-scripts"];
        job.run("Running package scripts", &npm.program, &args)?;
    }

    let bins = package.bins(&folder.join(&location));
    let command = file::resolve(request.choose_bin(&bins)?);
    let interpreter = if is_node_script(&command) { Some(npm.node) } else { None };
    Ok(InstalledPackage { version: package.version.clone(), command, interpreter, resolved })
}

/// A text file without a `#!` line counts as a script for Node.
fn is_node_script(command: &Path) -> bool {
    match script_header(command).lines().next() {
        Some(first_line) if first_line.starts_with("#!") => first_line.contains("node"),
        _ => !program::is_binary(command),
    }
}
