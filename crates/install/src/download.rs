//! Fills an install's folder: a package or an artifact, and the packs that it depends on.

use std::fs::{File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use stockade_document::Problem;
use stockade_manifest::addon::{Artifact, Dependency};
use stockade_policy::server::ServerEntry;
use stockade_store::file;
use stockade_types::{Sha256Hash, template};

use crate::lock::Locked;
use crate::packs::{Fetched, Payload};
use crate::paths::stored;
use crate::{Candidate, Context, Download, Error, Lock, packages};

const LARGEST_ARTIFACT: u64 = 2 << 30;

/// Returns the entry that runs from `folder`, and the packs that went into it.
pub(crate) fn fill(
    context: Context<'_>,
    candidate: &Candidate,
    folder: &Path,
) -> Result<(ServerEntry, Vec<Fetched>), Error> {
    let (mut server, mut locked, mut packs) = (candidate.server.clone(), Vec::new(), Vec::new());
    for dependency in candidate.dependencies() {
        let fetched = skills(context, dependency, folder, &mut server)?;
        let (name, version) = (fetched.pack.name.clone(), fetched.pack.version.clone());
        locked.push(Locked { name, version, hashes: vec![format!("sha256:{}", fetched.sha256)] });
        packs.push(fetched);
    }
    match &candidate.download {
        Some(Download::Package { package, bins, python }) => {
            let order = packages::Order {
                permit: &candidate.permit_package_manager(context)?,
                package,
                bins,
                python: python.as_deref(),
            };
            let installed = packages::install(context, &order, &folder.join("package"))?;
            locked.extend(installed.locked);
            set_program(&mut server, &installed.command)?;
            server.interpreter = installed.interpreter.as_deref().map(stored).transpose()?;
            server.package = Some(package.at(Some(&installed.version)));
            if server.version.is_empty() {
                server.version = installed.version;
            }
            context.progress.step("Recording every file's hash");
        }
        Some(Download::Artifact(artifact)) => {
            let path = folder.join("bin").join(&artifact.filename);
            executable(context, artifact, &path)?;
            set_program(&mut server, &path)?;
        }
        Some(Download::Bundle) | None => {}
    }
    if let Some(bundle) = candidate.bundle() {
        let candidate_permit = || candidate.permit_package_manager(context);
        locked.extend(bundle.install(context, candidate_permit, folder, &mut server)?);
    }
    Lock::write(folder, locked)?;
    server.code.push(stored(folder)?);
    Ok((server, packs))
}

fn set_program(server: &mut ServerEntry, program: &Path) -> Result<(), Error> {
    if let Some(command) = server.transport.command_mut() {
        command.program = stored(program)?;
    }
    Ok(())
}

fn skills(
    context: Context<'_>,
    dependency: &Dependency,
    folder: &Path,
    server: &mut ServerEntry,
) -> Result<Fetched, Error> {
    let Dependency { name, version_req, .. } = dependency;
    let fetched = context.packs.fetch(context, name, version_req, None)?;
    let Payload::Skills(files) = &fetched.pack.payload else {
        return Err(Error::BadPack {
            name: name.to_string(),
            problem: Problem::new("it is an addon, not skills"),
        });
    };
    let root = folder.join("skills").join(name.replace('/', "__")).join(&fetched.pack.version);
    file::create_private_dir(&root)?;
    files.iter().try_for_each(|(path, bytes)| file::write(&root.join(path), bytes))?;
    for value in server.transport.env_mut().values_mut() {
        *value = template::with_pack_folder(value, name, &root.to_string_lossy());
    }
    Ok(fetched)
}

fn executable(context: Context<'_>, artifact: &Artifact, path: &Path) -> Result<(), Error> {
    let Artifact { filename, url, sha256 } = artifact;
    let io = |action| stockade_store::Error::io(action, path);
    context.progress.step(&format!("Downloading {filename}"));
    file::create_private_dir(path.parent().unwrap_or(path))?;
    let mut target = File::create_new(path).map_err(io("create"))?;
    let download = stockade_http::Download {
        url: url.as_str(),
        bearer: None,
        limit: LARGEST_ARTIFACT,
        interrupted: context.interrupted,
    };
    download.write_to(&mut target).map_err(|source| Error::download(filename, source))?;
    let found = File::open(path).and_then(Sha256Hash::of_reader).map_err(io("read"))?;
    if found != *sha256 {
        return Err(Error::WrongArtifact { filename: filename.clone(), pinned: *sha256, found });
    }
    Ok(target.set_permissions(Permissions::from_mode(0o555)).map_err(io("write"))?)
}
