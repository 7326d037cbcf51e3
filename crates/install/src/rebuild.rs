//! Installs an addon's locked packages again, for the Node or Python that is installed now.

use std::path::{Path, PathBuf};

use stockade_launch::UserContext;
use stockade_policy::server::ServerEntry;
use stockade_store::{Receipt, file};
use stockade_types::SourceId;

use crate::cleanup::remove_unused;
use crate::lockfile::{self, install_folder};
use crate::packages::{self, Locked, PACKAGE_FOLDER, ecosystem_in};
use crate::paths::to_stored;
use crate::stage::StagingFolder;
use crate::switch::{Switch, switch_entry};
use crate::update::options_of;
use crate::verify::code_drift;
use crate::{Context, Error, Lockfile, PackageError, Resolution, ResolvedPackage};

/// A new install that the config does not name yet. Dropping the value deletes it.
pub struct Rebuilt {
    pub server: ServerEntry,
    pub receipt: Receipt,
    folder: StagingFolder,
}

impl Rebuilt {
    /// Whether the addon is an install that a package manager made.
    pub fn is_possible(user: &UserContext, server: &ServerEntry) -> bool {
        install_folder(user, server).is_some_and(|folder| folder.join(PACKAGE_FOLDER).is_dir())
    }

    /// Package scripts run if they were allowed at install, or are allowed now.
    pub fn of(context: Context<'_>, previous: &ServerEntry) -> Result<Self, Error> {
        let Context { user, rules, .. } = context;
        let name = &previous.name;
        let earlier = install_folder(user, previous).filter(|_| Self::is_possible(user, previous));
        let (Some(earlier), Some(mut receipt), Some(command)) =
            (earlier, user.store.nearest_receipt(previous)?, previous.transport.command())
        else {
            return Err(PackageError::NothingToRebuild(name.to_string()).into());
        };
        // The new lock would vouch for whatever is copied from the earlier install.
        if !code_drift(user, previous, &receipt.record)?.is_empty() {
            return Err(PackageError::Drifted(name.to_string()).into());
        }
        rules.check_addon_not_revoked(previous)?;
        rules.check_contents_not_revoked(&receipt.provenance)?;
        let permit = rules.permit_package_install(previous, &receipt.provenance)?;
        let lockfile = Lockfile::read(&earlier)?.unwrap_or_default();
        let allow_scripts = context.allow_scripts || lockfile.resolution.allowed_scripts;
        let context = Context { allow_scripts, ..context };

        let folder = StagingFolder::create(&user.store, name)?;
        copy_other_files(&lockfile, &earlier, folder.path())?;
        let locked = Locked {
            folder: &earlier.join(PACKAGE_FOLDER),
            lockfile: &lockfile,
            command: &user.expand_path(&command.program, Path::new("/")),
        };
        let mut options = options_of(user, previous)?;
        let mut python = lockfile.resolution.python.clone();
        // A Python that was named by its path may be the very one that is gone.
        if options.has_python_path()
            && options.python.as_ref().is_some_and(|path| !Path::new(path).exists())
        {
            options.python = None;
            receipt.additions.package.python = None;
            python = None;
        }
        let package_folder = folder.path().join(PACKAGE_FOLDER);
        let installed =
            packages::reinstall(context, &permit, &options, previous, &locked, &package_folder)?;

        // Another Python may need a package that the earlier one did not.
        let mut resolved = lockfile.packages.clone();
        resolved
            .retain(|known| installed.resolved.iter().all(|package| package.name != known.name));
        let mut for_team = lockfile.for_team.clone();
        for package in installed.resolved {
            // pip may have taken a wheel that no earlier hash vouches for.
            let is_same = |known: &ResolvedPackage| {
                known.hashes.iter().any(|hash| package.hashes.contains(hash))
            };
            if !lockfile.packages.iter().any(is_same) {
                for_team.packages.remove(&package.name);
            }
            let identity = (
                SourceId::package(ecosystem_in(&package_folder), &package.name),
                package.version.clone(),
            );
            if !receipt.provenance.contains.contains(&identity) {
                receipt.provenance.contains.push(identity);
            }
            resolved.push(package);
        }
        rules.check_contents_not_revoked(&receipt.provenance)?;
        let resolution = Resolution {
            python,
            allowed_scripts: allow_scripts,
            skipped_scripts: installed.skipped_scripts,
            ..lockfile.resolution
        };
        resolution.warn_of_skipped_scripts(context.progress, name);
        context.progress.step("Recording every file's hash");
        Lockfile::write(folder.path(), resolution, resolved, for_team)?;

        let mut server = moved(previous, &to_stored(&earlier)?, &to_stored(folder.path())?);
        if let (Some(interpreter), Some(node)) = (&mut server.interpreter, installed.node) {
            *interpreter = to_stored(&node)?;
        }
        // An entry that was edited by hand stays unapproved.
        if receipt.is_for(previous) {
            receipt.record.content_hash = Some(server.content_hash());
            receipt.record.approved_content = Some(server.approved_content());
        }
        receipt.record.code_hash = lockfile::hash_of(user, &server)?;
        Ok(Self { server, receipt, folder })
    }

    /// Puts the new entry in place of `previous`, and returns it.
    pub fn commit(self, user: &UserContext, previous: &ServerEntry) -> Result<ServerEntry, Error> {
        let Self { server, receipt, mut folder } = self;
        let store = user.store.lock()?;
        let written = switch_entry(
            &store,
            Switch { server: &server, receipt, previous: Some(previous), is_rebuild: true },
        );
        if written.is_ok() {
            folder.keep();
        }
        remove_unused(&store);
        // The write lock is released first, because dropping a folder that is not kept takes it.
        drop(store);
        written?;
        Ok(server)
    }
}

/// Copies what no package manager made, such as a bundle's files and packs of skills.
fn copy_other_files(lockfile: &Lockfile, from: &Path, to: &Path) -> Result<(), Error> {
    let paths =
        lockfile.files.keys().map(PathBuf::from).filter(|path| !path.starts_with(PACKAGE_FOLDER));
    for path in paths {
        let (source, copy) = (from.join(&path), to.join(&path));
        file::create_private_dir(copy.parent().unwrap_or(to))?;
        let copied = match std::fs::read_link(&source) {
            Ok(target) => std::os::unix::fs::symlink(target, &copy),
            Err(_) => std::fs::copy(&source, &copy).map(drop),
        };
        copied.map_err(stockade_store::Error::io("copy", &source))?;
    }
    Ok(())
}

/// Returns the entry with every mention of one folder replaced by another. Both are in stored form.
fn moved(previous: &ServerEntry, from: &str, to: &str) -> ServerEntry {
    let mut server = previous.clone();
    let mut texts: Vec<_> = server.code.iter_mut().chain(&mut server.interpreter).collect();
    if let Some(command) = server.transport.command_mut() {
        texts.push(&mut command.program);
        texts.extend(
            command.args.iter_mut().chain(&mut command.cwd).chain(command.env.values_mut()),
        );
    }
    for text in texts {
        *text = text.replace(from, to);
    }
    server
}
