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
struct Stored<T> {
    format_version: u64,
    url: String,
    login: T,
}

impl Store {
    /// The default if there is none, or if it was made for another address.
    pub fn login<T: DeserializeOwned + Default>(&self, server: &ServerEntry) -> Result<T, Error> {
        let path = self.login_file(&server.name);
        let Some(stored) =
            file::read_json::<Stored<T>>(&path, "run `stockade addon logout`, and log in again")?
        else {
            return Ok(T::default());
        };
        check_format(stored.format_version, FORMAT_VERSION).map_err(Error::invalid(&path))?;
        Ok(if stored.url == url_of(server) { stored.login } else { T::default() })
    }

    /// Changes a login while no other process can. A refresh token may work only once.
    pub fn change_login<T: Serialize + DeserializeOwned + Default, R>(
        &self,
        server: &ServerEntry,
        change: impl FnOnce(&mut T) -> R,
    ) -> Result<R, Error> {
        let path = self.login_file(&server.name);
        let lock = path.with_extension("lock");
        file::create_private_dir(lock.parent().unwrap_or(&lock))?;
        let _held = File::create(&lock)
            .and_then(|held| held.lock().map(|()| held))
            .map_err(Error::io("lock", &lock))?;
        let mut login = self.login(server)?;
        let result = change(&mut login);
        file::write_json(
            &path,
            &Stored { format_version: FORMAT_VERSION, url: url_of(server).to_owned(), login },
        )
        .map(|()| result)
    }

    pub fn login_file(&self, addon: &AddonName) -> PathBuf {
        self.addons_dir().join("logins").join(format!("{addon}.json"))
    }
}

/// The address that a login is good for. A local addon has none.
fn url_of(server: &ServerEntry) -> &str {
    server.transport.endpoint().map_or("", |endpoint| endpoint.url.as_str())
}
