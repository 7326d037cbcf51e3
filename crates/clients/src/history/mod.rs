//! Edits a client's file in a way that can be undone.
//!
//! Each edited file has a [`Record`] with two texts: the text that Stockade last wrote, and the
//! text without any of Stockade's edits. Undoing applies the difference between those two texts to
//! the file as the file is by then.

mod record;
mod undo;

use std::path::{Path, PathBuf};

use serde_json::Value;
use stockade_store::{Store, file};
use stockade_types::sha256_hex;

use self::record::Record;
pub(crate) use self::record::records;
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
    let record = Record::new(client, path, original, written);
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

pub(crate) fn restore(store: &Store, client: Client, path: &Path) -> Result<Edit, Error> {
    let store = store.lock()?;
    let is_plain_text = Record::of(&store, path)?.is_some_and(|record| record.appended.is_some());
    let content = if is_plain_text { Content::read_text(path)? } else { Content::read(path)? };
    let restored = text_without_edits(&store, path, &content)?;
    if restored.as_deref() == content.text_if_present() {
        // The record is kept, because the edited file may come back with a folder or a git branch.
        return Ok(Edit::Unchanged);
    }
    let edit = replace_file(&store, client, path, &content, restored.as_deref())?;
    Record::delete(&store, path)?;
    Ok(edit)
}

/// Returns the file's text without Stockade's edits. `None` if the file would not exist.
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
    store: &Store,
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
    let backup = store.clients_dir().join("backups").join(backup_name);
    file::write(&backup, bytes)?;
    Ok(backup)
}
