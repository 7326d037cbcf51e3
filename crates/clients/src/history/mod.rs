//! Edits a client's file in a way that can be undone.
//!
//! Each edited file has a [`Record`] with two texts: the text that Stockade last wrote, and the
//! text without any of Stockade's edits. Undoing applies the difference between those two texts to
//! the file as the file is by then.
//!
//! In records and backups, a marker stands for each secret that has moved to the keyring.

pub(crate) mod markers;
mod record;
mod undo;

use std::path::{Path, PathBuf};

use serde_json::Value;
use stockade_store::{KeyringError, Store, WriteLock, file, missing_folders, remove_empty_folders};
use stockade_types::sha256_hex;

pub use self::markers::PREFIX as MARKER_PREFIX;
pub(crate) use self::record::{Record, each_record};
use crate::content::Content;
use crate::{Client, Error, Syntax};

/// What became of a file.
#[derive(Debug, PartialEq, Eq)]
pub enum Edit {
    Unchanged,
    /// The file was written or deleted.
    Written {
        /// The copy of what the file held before. `None` if the file did not exist.
        backup: Option<PathBuf>,
    },
}

/// What to do if the keyring does not give back a file's secret.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MissingSecret {
    Fail,
    /// The file gets a marker in the secret's place, for the user to replace.
    LeaveMarker,
}

pub(crate) fn edit(
    store: &Store,
    client: Client,
    path: &Path,
    change: impl FnOnce(&mut Value) -> Result<(), Error>,
) -> Result<Edit, Error> {
    let store = store.lock()?;
    let content = Content::read(path)?;
    let mut wanted = content.document.clone();
    change(&mut wanted)?;
    if wanted == content.document {
        return Ok(Edit::Unchanged);
    }

    let written = Syntax::of(path)
        .rewrite(&content.text, &wanted)
        .ok_or_else(|| Error::Uneditable(path.to_owned()))?;
    let original = text_without_edits(&store, path, &content)?;
    let mut record = Record::new(client, path, original, written);
    // The record is saved first, so that no kill leaves an edit that cannot be undone.
    record.save(&store)?;
    replace_file(&store, client, path, &content, Some(&record.written))
}

/// Adds lines at the end of a file of any syntax.
pub(crate) fn append(
    store: &Store,
    client: Client,
    path: &Path,
    lines: &str,
) -> Result<Edit, Error> {
    let store = store.lock()?;
    let content = Content::read_text(path)?;
    let is_at_line_start = content.text.is_empty() || content.text.ends_with('\n');
    let mut appended = if is_at_line_start { lines.to_owned() } else { format!("\n{lines}") };
    if content.text.contains("\r\n") {
        appended = appended.replace('\n', "\r\n");
    }
    let original = content.text_if_present().map(str::to_owned);
    let mut record = Record::new(client, path, original, format!("{}{appended}", content.text));
    record.appended = Some(appended);
    record.save(&store)?;
    replace_file(&store, client, path, &content, Some(&record.written))
}

pub(crate) fn restore(
    store: &Store,
    client: Client,
    path: &Path,
    missing: MissingSecret,
) -> Result<Edit, Error> {
    // A person may have to unlock the keyring, and other processes must not wait for that.
    let keyring_error = match missing {
        MissingSecret::Fail => open_keyring(store, path)?,
        MissingSecret::LeaveMarker => None,
    };
    let store = store.lock()?;
    let (content, restored) = read_and_undo(&store, path)?;
    if restored.as_deref() == content.text_if_present() {
        // The record is kept, because the edited file may come back with a folder or a git branch.
        return Ok(Edit::Unchanged);
    }
    let lacks_a_secret = markers::find(restored.as_deref().unwrap_or_default())
        .iter()
        .any(|(_, id)| !content.text.contains(id));
    if lacks_a_secret && missing == MissingSecret::Fail {
        let source = keyring_error.unwrap_or(KeyringError::Gone);
        return Err(Error::SecretInKeyring { path: path.to_owned(), source });
    }
    let edit = replace_file(&store, client, path, &content, restored.as_deref())?;
    Record::delete(&store, path)?;
    // The file is back by now, and an empty folder does no harm.
    let _ = store.change_traces(|traces| remove_empty_folders(&mut traces.client_folders));
    Ok(edit)
}

/// Whether [`restore`] would change the file.
pub(crate) fn has_edits(store: &Store, path: &Path) -> Result<bool, Error> {
    let (content, restored) = read_and_undo(store, path)?;
    Ok(restored.as_deref() != content.text_if_present())
}

pub(crate) fn has_markers(path: &Path) -> bool {
    Content::read_text(path).is_ok_and(|content| !markers::find(&content.text).is_empty())
}

/// Asks the keyring for one of the record's secrets, if it has any. Returns why that failed.
fn open_keyring(store: &Store, path: &Path) -> Result<Option<KeyringError>, Error> {
    let original = Record::of(store, path)?.and_then(|record| record.original).unwrap_or_default();
    Ok(markers::find(&original).first().and_then(|(_, id)| store.backup_secret(id).err()))
}

fn read_and_undo(store: &Store, path: &Path) -> Result<(Content, Option<String>), Error> {
    let is_plain_text = Record::of(store, path)?.is_some_and(|record| record.appended.is_some());
    let content = if is_plain_text { Content::read_text(path)? } else { Content::read(path)? };
    let restored = text_without_edits(store, path, &content)?;
    Ok((content, restored))
}

/// Returns the file's text without Stockade's edits. `None` if the file would not exist.
/// Markers stay where the keyring does not give their secrets, so that no edit needs the keyring.
fn text_without_edits(
    store: &Store,
    path: &Path,
    content: &Content,
) -> Result<Option<String>, Error> {
    let record = Record::of(store, path)?;
    let Some(text) = content.text_if_present() else { return Ok(None) };
    let Some(Record { original, written, appended, .. }) = record else {
        return Ok(Some(text.to_owned()));
    };
    let written = markers::fill_in(store, &written);
    let original = original.map(|original| markers::fill_in(store, &original));
    if text == written {
        return Ok(original);
    }
    if let Some(appended) = appended {
        return Ok(Some(text.replacen(appended.trim_start(), "", 1)));
    }
    let original = original.unwrap_or_default();
    match undo::merge_texts(Syntax::of(path), content, &written, &original) {
        Some(merged) => Ok(Some(merged)),
        None => Err(Error::Uneditable(path.to_owned())),
    }
}

/// Backs up the file, and then writes `text` to the file. `None` deletes the file.
fn replace_file(
    store: &WriteLock<'_>,
    client: Client,
    path: &Path,
    before: &Content,
    text: Option<&str>,
) -> Result<Edit, Error> {
    let backup = match &before.bytes {
        Some(bytes) => Some(back_up(store, client, path, bytes)?),
        None => None,
    };
    // A running client may save its own state in the file at any time.
    if file::read_if_present(path)? != before.bytes {
        return Err(Error::ChangedMeanwhile(path.to_owned()));
    }
    let new_folders = missing_folders(path.parent().unwrap_or(path));
    if !new_folders.is_empty() {
        store.change_traces(|traces| traces.client_folders.extend(new_folders))?;
    }
    match text {
        Some(text) => file::write_keeping_mode(path, &before.encode_alike(text))?,
        None => file::remove_if_present(path)?,
    }
    Ok(Edit::Written { backup })
}

fn back_up(store: &Store, client: Client, path: &Path, bytes: &[u8]) -> Result<PathBuf, Error> {
    let id = &sha256_hex(bytes)[..8];
    let file_name = path.file_name().unwrap_or_default().to_string_lossy();
    let backup_name = format!("{}-{id}-{file_name}", client.name());
    let backup = backups_folder(store).join(backup_name);
    file::write(&backup, bytes)?;
    Ok(backup)
}

pub fn backups_folder(store: &Store) -> PathBuf {
    store.clients_dir().join("backups")
}
