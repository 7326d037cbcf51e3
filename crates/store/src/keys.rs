//! Private signing keys, the gateway's token, and the publishers' keys that are trusted since their
//! first use.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use stockade_document::{Problem, check_format};
use stockade_policy::signing::SigningKey;

use crate::{Error, Store, WriteLock, file};

const FORMAT_VERSION: u64 = 1;
const MAX_KEY_FILE_BYTES: u64 = 1024;

#[derive(Serialize, Deserialize)]
struct PublishersFile {
    format_version: u64,
    /// Each publisher's public key, by `@namespace`.
    publishers: BTreeMap<String, String>,
}

/// Reads a key file, which holds the 32 secret bytes in hex.
pub fn read_signing_key(path: &Path) -> Result<SigningKey, Error> {
    let digits = file::read(path, MAX_KEY_FILE_BYTES)?;
    let mut seed = [0; 32];
    hex::decode_to_slice(digits.trim_ascii(), &mut seed)
        .map_err(|_| Error::invalid(path)(Problem::new("not a signing key of 64 hex digits")))?;
    Ok(SigningKey::from_seed(&seed))
}

/// Generates random bytes, in hex. An error names `path`, the file that the bytes are for.
pub(crate) fn random_hex<const BYTES: usize>(path: &Path) -> Result<String, Error> {
    let mut bytes = [0; BYTES];
    getrandom::fill(&mut bytes)
        .map_err(|error| Error::io("generate", path)(std::io::Error::other(error)))?;
    Ok(hex::encode(bytes))
}

impl Store {
    /// The file of a signing key. The caller must make sure that `name` is safe in a path.
    pub fn signing_key_file(&self, name: &str) -> PathBuf {
        self.config_dir.join("keys").join(format!("{name}.key"))
    }

    /// The key of that name, which is made on first use.
    pub fn signing_key(&self, name: &str) -> Result<SigningKey, Error> {
        let path = self.signing_key_file(name);
        self.make_secret_if_absent(&path)?;
        read_signing_key(&path)
    }

    /// The file of the HTTP gateway's bearer token, which is made on first use.
    pub fn token_file(&self) -> Result<PathBuf, Error> {
        let path = self.data_dir.join("gateway.token");
        self.make_secret_if_absent(&path)?;
        Ok(path)
    }

    fn make_secret_if_absent(&self, path: &Path) -> Result<(), Error> {
        let _write_lock = self.lock()?;
        if path.symlink_metadata().is_ok() {
            return Ok(());
        }
        file::write(path, (random_hex::<32>(path)? + "\n").as_bytes())
    }

    /// The trusted key of each publisher, by `@namespace`.
    pub fn trusted_publishers(&self) -> Result<BTreeMap<String, String>, Error> {
        let path = self.publishers_file();
        let Some(found) = file::read_json::<PublishersFile>(&path, "correct the file")? else {
            return Ok(BTreeMap::new());
        };
        check_format(found.format_version, FORMAT_VERSION).map_err(Error::invalid(&path))?;
        Ok(found.publishers)
    }

    fn publishers_file(&self) -> PathBuf {
        self.addons_dir().join("publishers.json")
    }
}

impl WriteLock<'_> {
    pub fn save_trusted_publishers(
        &self,
        publishers: BTreeMap<String, String>,
    ) -> Result<(), Error> {
        file::write_json(
            &self.publishers_file(),
            &PublishersFile { format_version: FORMAT_VERSION, publishers },
        )
    }
}
