//! Edits of a client's file, and their undoing.
//!
//! A record holds the text that Stockade last wrote, and the text without any of Stockade's edits.
//! Undoing merges the difference between the two into the file as it is by then.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use stockade_document::{Problem, check_format};
use stockade_launch::UserContext;
use stockade_store::{Store, file};
use stockade_types::sha256_hex;

use crate::config_file::Content;
use crate::entry::{gateway_words, runs_stockade};
use crate::{Client, ConfigFile, Error};

const FORMAT_VERSION: u64 = 1;
/// It holds a client's file twice, escaped.
const LARGEST_RECORD: u64 = 6 * file::LARGEST_BYTES;

#[derive(Serialize, Deserialize)]
struct Record {
    format_version: u64,
    client: Client,
    path: PathBuf,
    /// `None` if Stockade made the file.
    original: Option<String>,
    written: String,
}

/// What became of a file.
#[derive(Debug, PartialEq, Eq)]
pub enum Edit {
    Unchanged,
    /// With the copy of what it held before, if it existed.
    Written(Option<PathBuf>),
}

impl ConfigFile {
    /// Those that Stockade has edited, in any project.
    pub fn edited(user: &UserContext) -> Result<Vec<Self>, Error> {
        let paths = file::entries(&user.store.clients_dir().join("edits"));
        let records =
            paths.iter().filter(|path| path.extension().is_some_and(|ending| ending == "json"));
        let as_file =
            |record: Record| Self { client: record.client, path: record.path, project: None };
        records
            .filter_map(|path| read_record(path).transpose())
            .map(|record| record.map(as_file))
            .collect()
    }

    pub fn edit(
        &self,
        user: &UserContext,
        change: impl FnOnce(&mut Value) -> Result<(), Error>,
    ) -> Result<Edit, Error> {
        let store = user.store.lock()?;
        let content = self.read()?;
        let mut wanted = content.value.clone();
        change(&mut wanted)?;
        if wanted == content.value {
            return Ok(Edit::Unchanged);
        }
        let written = self.with_value(&content.text, &wanted)?;
        let original = self.undone(&store, &content)?;
        let record = Record {
            format_version: FORMAT_VERSION,
            client: self.client,
            path: self.path.clone(),
            original,
            written,
        };
        // First, so that no kill leaves an edit that cannot be undone.
        file::write_json(&self.record_file(&store), &record)?;
        self.replace(&store, &content, Some(&record.written))
    }

    /// Puts back what Stockade replaced, and keeps what the user has changed since.
    pub fn restore(&self, user: &UserContext) -> Result<Edit, Error> {
        let store = user.store.lock()?;
        let content = self.read()?;
        let edit = match self.undone(&store, &content)? {
            // The record stays, since the edited file may come back: with a folder, or a branch.
            Some(text) if text == content.text => return Ok(Edit::Unchanged),
            None if content.bytes.is_none() => return Ok(Edit::Unchanged),
            text => self.replace(&store, &content, text.as_deref())?,
        };
        file::remove_if_present(&self.record_file(&store))?;
        Ok(edit)
    }

    /// The text without Stockade's edits. `None` for no file.
    fn undone(&self, store: &Store, content: &Content) -> Result<Option<String>, Error> {
        let Some(Record { original, written, .. }) =
            read_record(&self.record_file(store))?.filter(|_| content.bytes.is_some())
        else {
            return Ok(content.bytes.is_some().then(|| content.text.clone()));
        };
        if content.text == written {
            return Ok(original);
        }
        let original = original.unwrap_or_default();
        let parse = |text: &str| self.syntax().parse(text).ok();
        let wanted =
            merged(parse(&written).as_ref(), Some(&content.value), parse(&original).as_ref());
        let wanted = wanted.unwrap_or_else(|| Map::new().into());
        // Line by line it comes back as it was typed, unless the user's edits are too near.
        let by_lines = diffy::merge(&written, &content.text, &original).ok();
        match by_lines.filter(|text| parse(text).as_ref() == Some(&wanted)) {
            Some(text) => Ok(Some(text)),
            None => self.with_value(&content.text, &wanted).map(Some),
        }
    }

    fn with_value(&self, text: &str, wanted: &Value) -> Result<String, Error> {
        self.syntax().make_equal(text, wanted).ok_or_else(|| Error::Uneditable(self.path.clone()))
    }

    fn replace(&self, store: &Store, before: &Content, text: Option<&str>) -> Result<Edit, Error> {
        let name = self.path.file_name().unwrap_or_default().to_string_lossy();
        let backup = before.bytes.as_ref().map(|bytes| {
            let id = &sha256_hex(bytes)[..8];
            let path = store
                .clients_dir()
                .join("backups")
                .join(format!("{}-{id}-{name}", self.client.name()));
            file::write(&path, bytes).map(|()| path)
        });
        let backup = backup.transpose()?;
        // A running client saves its own state there.
        if file::read_if_present(&self.path)? != before.bytes {
            return Err(Error::ChangedMeanwhile(self.path.clone()));
        }
        match text {
            Some(text) => file::write_as_it_is(
                &self.path,
                &encoded(text, before.bytes.as_deref().unwrap_or_default()),
            )?,
            None => file::remove_if_present(&self.path)?,
        }
        Ok(Edit::Written(backup))
    }

    fn record_file(&self, store: &Store) -> PathBuf {
        let id = sha256_hex(file::resolve(&self.path).as_os_str().as_encoded_bytes());
        store.clients_dir().join("edits").join(format!("{}.json", &id[..16]))
    }
}

fn read_record(path: &Path) -> Result<Option<Record>, Error> {
    if !path.exists() {
        return Ok(None);
    }
    let parse = |bytes: &[u8]| {
        let repair = "delete it, and restore the client's file from the backups beside it";
        let record: Record =
            serde_json::from_slice(bytes).map_err(|e| Problem::json(&e).with_hint(repair))?;
        check_format(record.format_version, FORMAT_VERSION).map(|()| record)
    };
    Ok(Some(
        parse(&file::read(path, LARGEST_RECORD)?).map_err(stockade_store::Error::invalid(path))?,
    ))
}

/// In the encoding of `like`.
fn encoded(text: &str, like: &[u8]) -> Vec<u8> {
    let marked = || ['\u{FEFF}'].into_iter().chain(text.chars()).collect::<String>();
    match like {
        [0xFF, 0xFE, ..] => marked().encode_utf16().flat_map(u16::to_le_bytes).collect(),
        [0xFE, 0xFF, ..] => marked().encode_utf16().flat_map(u16::to_be_bytes).collect(),
        [0xEF, 0xBB, 0xBF, ..] => marked().into_bytes(),
        _ => text.into(),
    }
}

/// `now`, with each difference between `written` and `original` taken back. `None` is absence.
fn merged(written: Option<&Value>, now: Option<&Value>, original: Option<&Value>) -> Option<Value> {
    if written == original {
        return now.cloned();
    }
    if written == now {
        return original.cloned();
    }
    match now? {
        // The user has put another server in its place.
        now if written.is_some_and(runs_stockade) && !runs_stockade(now) => Some(now.clone()),
        now if runs_stockade(now) && original.is_none() => None,
        Value::Object(members) if original.is_none_or(Value::is_object) => {
            let earlier = original.and_then(Value::as_object).into_iter().flat_map(Map::keys);
            let keys = members.keys().chain(earlier.filter(|key| !members.contains_key(*key)));
            let before_renaming = |key: &String| {
                let words = gateway_words(members.get(key)?).filter(|words| !words.is_empty())?;
                let mut all = written?.as_object().filter(|all| !all.contains_key(key))?.iter();
                all.find(|(old, own)| {
                    !members.contains_key(*old) && gateway_words(own) == Some(words)
                })
            };
            let member = |key: &String| {
                let old = before_renaming(key).map_or(key, |(old, _)| old);
                let [written, original] = [written, original].map(|side| side?.get(old));
                Some((key.clone(), merged(written, members.get(key), original)?))
            };
            Some(keys.filter_map(member).collect::<Map<_, _>>().into())
        }
        _ => original.cloned(),
    }
}
