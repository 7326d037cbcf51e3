//! Fills an install's folder with the addon's code and the packs that the addon depends on.

use std::fs::{File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use stockade_document::Problem;
use stockade_manifest::addon::{Artifact, Dependency};
use stockade_policy::server::ServerEntry;
use stockade_store::{Error as StoreError, file};
use stockade_types::template;

use super::InstallPlan;
use super::bundle::install_bundle;
use crate::locked_code::PythonCode;
use crate::packages::{self, InstalledPackage, PACKAGE_FOLDER};
use crate::packs::{self, FetchedPack, Payload};
use crate::paths::{hash_file, to_stored};
use crate::{Context, Download, Error, Lockfile, PackageDownload, Resolution, ResolvedPackage};

const MAX_ARTIFACT_BYTES: u64 = 2 << 30;

/// Downloads everything into `folder`, writes the lockfile, and points `server` at the folder.
/// Returns the packs that were installed.
pub(super) fn fill_folder(
    context: Context<'_>,
    plan: &InstallPlan,
    folder: &Path,
    server: &mut ServerEntry,
) -> Result<Vec<FetchedPack>, Error> {
    let mut packs = Vec::new();
    for dependency in &plan.dependencies {
        packs.push(install_skills(context, plan, dependency, folder, server)?);
    }
    let mut resolved: Vec<_> = packs.iter().map(lockfile_record).collect();

    let mut resolution = Resolution::default();
    let mut for_team = PythonCode::default();
    match &plan.download {
        Some(Download::Package(download)) => {
            let permit = plan.permit_package_manager(context.rules)?;
            let installed = packages::install(
                context,
                &permit,
                download,
                plan.lock.as_ref(),
                server,
                &folder.join(PACKAGE_FOLDER),
            )?;
            point_at_package(server, download, &installed)?;
            resolved.extend(installed.resolved);
            resolution = installed.resolution;
            for_team = installed.for_team;
            context.progress.step("Recording every file's hash");
        }
        Some(Download::Artifact(artifact)) => {
            let path = folder.join("bin").join(&artifact.filename);
            download_artifact(context, artifact, &path)?;
            set_program(server, &path)?;
        }
        Some(Download::Bundle) => {
            if let Some(environment) = install_bundle(context, plan, folder, server)? {
                resolved.extend(environment.resolved);
                for_team = environment.for_team;
            }
        }
        None => {}
    }
    Lockfile::write(folder, resolution, resolved, for_team)?;
    server.code.push(to_stored(folder)?);
    Ok(packs)
}

fn lockfile_record(fetched: &FetchedPack) -> ResolvedPackage {
    let pack = &fetched.pack;
    ResolvedPackage::from_archive(pack.name.to_string(), pack.version.clone(), fetched.sha256)
}

/// Unpacks a pack of skills, and fills in that pack's `{pack_dir:…}` in the server's variables.
fn install_skills(
    context: Context<'_>,
    plan: &InstallPlan,
    dependency: &Dependency,
    folder: &Path,
    server: &mut ServerEntry,
) -> Result<FetchedPack, Error> {
    let name = &dependency.name;
    let fetched = packs::fetch(context, name, plan.release_of(dependency)?)?;
    let Payload::Skills(files) = &fetched.pack.payload else {
        let problem = Problem::new("it is an addon, not skills");
        return Err(Error::BadPack { name: name.to_string(), problem });
    };

    let root = folder.join("skills").join(name.replace('/', "__")).join(&fetched.pack.version);
    file::create_private_dir(&root)?;
    for (path, bytes) in files {
        file::write(&root.join(path), bytes)?;
    }
    for value in server.transport.env_mut().values_mut() {
        *value = template::with_pack_folder(value, name, &root.to_string_lossy());
    }
    Ok(fetched)
}

fn point_at_package(
    server: &mut ServerEntry,
    download: &PackageDownload,
    installed: &InstalledPackage,
) -> Result<(), Error> {
    set_program(server, &installed.command)?;
    server.interpreter = installed.interpreter.as_deref().map(to_stored).transpose()?;
    server.package =
        download.spec.in_registry().map(|package| package.at(Some(&installed.version)));
    if server.version.is_empty() {
        server.version.clone_from(&installed.version);
    }
    Ok(())
}

/// Downloads an artifact to `path`, and makes it executable only if its hash is right.
fn download_artifact(context: Context<'_>, artifact: &Artifact, path: &Path) -> Result<(), Error> {
    let Artifact { filename, url, sha256 } = artifact;
    context.progress.step(&format!("Downloading {filename}"));
    file::create_private_dir(path.parent().unwrap_or(path))?;
    let mut file = File::create_new(path).map_err(StoreError::io("create", path))?;
    context
        .http_get(url.as_str(), MAX_ARTIFACT_BYTES)
        .write_to(&mut file)
        .map_err(|source| Error::download(filename, source))?;

    let found = hash_file(path)?;
    if found != *sha256 {
        return Err(Error::WrongArtifact { filename: filename.clone(), expected: *sha256, found });
    }
    file.set_permissions(Permissions::from_mode(0o555)).map_err(StoreError::io("write", path))?;
    Ok(())
}

fn set_program(server: &mut ServerEntry, program: &Path) -> Result<(), Error> {
    if let Some(command) = server.transport.command_mut() {
        command.program = to_stored(program)?;
    }
    Ok(())
}
