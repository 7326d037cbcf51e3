//! Reads a client's entry as a [`Recipe`], and moves every secret out of its texts.

mod command_line;
mod disk;
mod local;
mod placeholders;
mod reader;
mod remote;
mod values;

use stockade_launch::UserContext;
use stockade_types::Sha256Hash;

use self::disk::{Disk, EmptyDisk};
use self::reader::Reader;
use super::Unmovable;
use super::recipe::{Recipe, Target};
use crate::ClientEntry;

const URL_KEYS: [&str; 3] = ["httpUrl", "serverUrl", "url"];

pub(super) fn read_recipe(user: &UserContext, entry: &ClientEntry) -> Result<Recipe, Unmovable> {
    read_from(user, &user.store, entry)
}

/// Reads an entry as an import would, and returns the hash that identifies its server.
///
/// No I/O is done: the entry is read as if no file, no folder and no stored secret existed. Only
/// the variables and the paths in `user` are used.
pub fn identity_without_io(
    user: &UserContext,
    entry: &ClientEntry,
) -> Result<Sha256Hash, Unmovable> {
    Ok(read_from(user, &EmptyDisk, entry)?.identity(entry.project.as_deref()))
}

fn read_from(
    user: &UserContext,
    disk: &dyn Disk,
    entry: &ClientEntry,
) -> Result<Recipe, Unmovable> {
    let value = &entry.value;
    if !value.is_object() {
        return Err(Unmovable::NotAnObject);
    }
    let mut reader = Reader::new(user, disk, entry);
    let words = command_line::written_words(&reader)?;
    let url = URL_KEYS.iter().filter_map(|key| value[key].as_str()).find(|url| !url.is_empty());

    // If an entry has both a command and an address, the address counts unless `type` says not.
    let target = if !words.is_empty() && (url.is_none() || value["type"] == "stdio") {
        local::read(&mut reader, words)?
    } else if let Some(url) = url {
        Target::Remote(remote::read(&mut reader, url)?)
    } else {
        return Err(Unmovable::NoCommandOrAddress);
    };
    Ok(Recipe { target, secrets: reader.secrets })
}
