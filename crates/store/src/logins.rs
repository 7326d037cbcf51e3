//! The OAuth logins of remote addons.

use std::fs::File;
use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use stockade_document::check_format;
use stockade_policy::server::ServerEntry;
use stockade_types::AddonName;

use crate::{Error, Store, file};

const FORMAT_VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
struct LoginFile<T> {
    format_version: u64,
    url: String,
    login: T,
}

impl Store {
    /// Reads the addon's login. Returns the default if there is none, or if the stored login was
    /// made for another address.
    pub fn login<T: DeserializeOwned + Default>(&self, server: &ServerEntry) -> Result<T, Error> {
        let path = self.login_file(&server.name);
        let repair = "run `stockade addon logout`, and log in again";
        let Some(stored) = file::read_json::<LoginFile<T>>(&path, repair)? else {
            return Ok(T::default());
        };
        check_format(stored.format_version, FORMAT_VERSION).map_err(Error::invalid(&path))?;
        Ok(if stored.url == url_of(server) { stored.login } else { T::default() })
    }

    /// Changes a login while no other process can, since a refresh token may work only once.
    pub fn change_login<T: Serialize + DeserializeOwned + Default, R>(
        &self,
        server: &ServerEntry,
        change: impl FnOnce(&mut T) -> R,
    ) -> Result<R, Error> {
        let path = self.login_file(&server.name);
        let lock_path = path.with_extension("lock");
        file::create_private_dir(&self.logins_dir())?;
        let lock = File::create(&lock_path).map_err(Error::io("lock", &lock_path))?;
        file::lock(&lock, &lock_path)?;

        let mut login = self.login(server)?;
        let result = change(&mut login);
        let url = url_of(server).to_owned();
        file::write_json(&path, &LoginFile { format_version: FORMAT_VERSION, url, login })?;
        Ok(result)
    }

    pub fn login_file(&self, addon: &AddonName) -> PathBuf {
        self.logins_dir().join(format!("{addon}.json"))
    }

    fn logins_dir(&self) -> PathBuf {
        self.addons_dir().join("logins")
    }
}

/// The address that a login is good for. It is empty for a local addon.
fn url_of(server: &ServerEntry) -> &str {
    server.transport.endpoint().map_or("", |endpoint| endpoint.url.as_str())
}
