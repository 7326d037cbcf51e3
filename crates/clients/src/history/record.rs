//! The stored record of Stockade's edits to one file.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use stockade_document::{Problem, check_format};
use stockade_store::{Error, Store, file};
use stockade_types::sha256_hex;

use super::markers;
use crate::Client;

const FORMAT_VERSION: u64 = 1;
/// An older Stockade would write a marker to the client's file, so it has to refuse such a record.
const FORMAT_VERSION_WITH_MARKERS: u64 = 2;
/// A record holds a client's file twice, and JSON's escapes make each copy longer.
const MAX_RECORD_BYTES: u64 = 6 * file::MAX_FILE_BYTES;

#[derive(Serialize, Deserialize)]
pub(crate) struct Record {
    format_version: u64,
    pub(crate) client: Client,
    pub(crate) path: PathBuf,
    /// The text without any of Stockade's edits. `None` if Stockade created the file.
    pub(crate) original: Option<String>,
    /// The text that Stockade last wrote.
    pub(crate) written: String,
    /// The lines that Stockade added, if it treats the file as plain text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) appended: Option<String>,
}

impl Record {
    pub(super) fn new(
        client: Client,
        path: &Path,
        original: Option<String>,
        written: String,
    ) -> Self {
        let path = path.to_owned();
        Self { format_version: FORMAT_VERSION, client, path, original, written, appended: None }
    }

    /// Reads the record of a client's file. `None` if Stockade has no edit in that file.
    pub(super) fn of(store: &Store, client_file: &Path) -> Result<Option<Self>, Error> {
        Self::read(&record_file(store, client_file))
    }

    pub(crate) fn save(&mut self, store: &Store) -> Result<(), Error> {
        if self.original.iter().chain([&self.written]).any(|text| text.contains(markers::PREFIX)) {
            self.format_version = FORMAT_VERSION_WITH_MARKERS;
        }
        file::write_json(&record_file(store, &self.path), self)
    }

    pub(super) fn delete(store: &Store, client_file: &Path) -> Result<(), Error> {
        file::remove_if_present(&record_file(store, client_file))
    }

    fn read(path: &Path) -> Result<Option<Self>, Error> {
        if !path.exists() {
            return Ok(None);
        }
        let bytes = file::read(path, MAX_RECORD_BYTES)?;
        Ok(Some(Self::parse(&bytes).map_err(Error::invalid(path))?))
    }

    fn parse(bytes: &[u8]) -> Result<Self, Problem> {
        let repair = "delete it, and restore the client's file from the backups beside it";
        let record: Self = serde_json::from_slice(bytes)
            .map_err(|error| Problem::json(&error).with_hint(repair))?;
        check_format(record.format_version, FORMAT_VERSION_WITH_MARKERS)?;
        Ok(record)
    }
}

/// Reads the record of every edited file.
pub(crate) fn each_record(store: &Store) -> Vec<Result<Record, Error>> {
    let mut paths = file::entries(&records_folder(store));
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "json"));
    paths.iter().filter_map(|path| Record::read(path).transpose()).collect()
}

fn records_folder(store: &Store) -> PathBuf {
    store.clients_dir().join("edits")
}

/// A record is named after the hash of the real path of the client's file.
fn record_file(store: &Store, client_file: &Path) -> PathBuf {
    let id = sha256_hex(file::resolve(client_file).as_os_str().as_encoded_bytes());
    records_folder(store).join(format!("{}.json", &id[..16]))
}
