//! Describes an install as a lock does.

use std::collections::BTreeMap;

use serde_json::json;
use stockade_document::Document;
use stockade_launch::UserContext;
use stockade_policy::server::ServerEntry;
use stockade_store::Receipt;
use stockade_types::Sha256Hash;

use super::{LockedCode, LockedPackage};
use crate::download::platform;
use crate::lockfile::install_folder;
use crate::{Error, Lockfile, LockfileError, packages};

/// The folder in an install that a bundle is unpacked in.
pub(crate) const BUNDLE_FOLDER: &str = "bundle";

impl LockedCode {
    /// Describes what was installed for an entry. Whether the files are still those is for
    /// [`crate::verify`] to say.
    pub fn of(user: &UserContext, server: &ServerEntry) -> Result<Self, Error> {
        let receipt = user.store.nearest_receipt(server)?.unwrap_or_default();
        let code = Self::of_install(user, server, &receipt)?;
        // A lock that nobody could read must not be written.
        let read = Document::json(json!(code).to_string().as_bytes())
            .and_then(|document| Self::read(document.root()));
        read.map_err(|problem| Error::NoLockfile {
            package: server.name.to_string(),
            reason: LockfileError::NotWritable(problem.to_string()),
        })
    }

    pub(crate) fn of_install(
        user: &UserContext,
        server: &ServerEntry,
        receipt: &Receipt,
    ) -> Result<Self, Error> {
        let mut code = Self { pack: receipt.pack, ..Self::default() };
        let Some(folder) = install_folder(user, server) else { return Ok(code) };
        let lockfile = Lockfile::read(&folder)?;
        let lockfile =
            lockfile.ok_or_else(|| crate::PackageError::Drifted(server.name.to_string()))?;

        code.commit.clone_from(&lockfile.resolution.commit);
        code.bundle = digest_of_bundle(&lockfile);
        code.artifacts.clone_from(&receipt.artifacts);
        // An older receipt has only this platform's.
        if let Some(artifact) = &receipt.record.artifact
            && let Some(Ok(hash)) = artifact["sha256"].as_str().map(str::parse)
        {
            code.artifacts.insert(platform().to_owned(), hash);
        }
        for pack in lockfile.packages.iter().filter(|package| package.is_pack()) {
            let line = LockedPackage::new(&pack.version, pack.hashes.clone());
            code.skills.insert(pack.name.clone(), line);
        }
        packages::describe(&server.name, &folder, &lockfile, &mut code)?;
        Ok(code)
    }
}

fn digest_of_bundle(lockfile: &Lockfile) -> Option<Sha256Hash> {
    let mut files = BTreeMap::new();
    for (path, hash) in &lockfile.files {
        if let Some((BUNDLE_FOLDER, inner)) = path.split_once('/') {
            files.insert(inner.to_owned(), hash.clone());
        }
    }
    (!files.is_empty()).then(|| digest_of_files(&files))
}

/// `files` is like [`Lockfile::files`].
pub(crate) fn digest_of_files(files: &BTreeMap<String, String>) -> Sha256Hash {
    Sha256Hash::of(json!(files).to_string())
}
