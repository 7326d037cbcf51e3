//! Moves secrets out of the backups and the records, into the keyring.

mod spellings;

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value;
use stockade_launch::UserContext;
use stockade_store::{WriteLock, file};
use zeroize::Zeroizing;

use self::spellings::find_secrets;
use crate::Error;
use crate::content::Content;
use crate::history::{Record, backups_folder, each_record, markers};
use crate::import::secrets_without_io;
use crate::replaced::replaced_entries;

/// Puts a marker in the place of each of `in_keyring`, and of each secret that an import has taken
/// out of an entry, which may have been given another value since.
pub fn conceal_backups(user: &UserContext, in_keyring: &[Zeroizing<String>]) -> Result<(), Error> {
    if file::entries(&user.store.clients_dir()).is_empty() {
        return Ok(());
    }
    let store = user.store.lock()?;
    // A record that cannot be read is reported by `disconnect`.
    let records: Vec<_> = each_record(&store).into_iter().flatten().collect();
    let stored = store.secrets()?;
    let saved = store.readable_backup_secrets(&store.backup_secret_ids()?);

    let mut secrets = in_keyring.to_vec();
    for record in &records {
        secrets.extend(imported_secrets(user, record, in_keyring));
    }
    // The user has chosen the file for these, or had no keyring, and must not come to need one.
    secrets.retain(|secret| {
        in_keyring.contains(secret) || !stored.values_in_file().any(|value| value == **secret)
    });
    secrets.extend(saved.values().cloned());

    let mut concealer = Concealer { store: &store, secrets: &secrets, saved };
    for record in records {
        concealer.conceal_record(record)?;
    }
    for backup in file::entries(&backups_folder(&store)) {
        concealer.conceal_backup(&backup)?;
    }
    Ok(())
}

struct Concealer<'a> {
    store: &'a WriteLock<'a>,
    secrets: &'a [Zeroizing<String>],
    /// The texts that the keyring has for markers, by id.
    saved: BTreeMap<String, Zeroizing<String>>,
}

impl Concealer<'_> {
    fn conceal_record(&mut self, mut record: Record) -> Result<(), Error> {
        let mut has_changed = self.conceal(&mut record.written)?;
        if let Some(original) = &mut record.original {
            has_changed |= self.conceal(original)?;
        }
        if has_changed {
            record.save(self.store)?;
        }
        Ok(())
    }

    fn conceal_backup(&mut self, path: &Path) -> Result<(), Error> {
        // Stockade backs up only text, so anything else is somebody else's.
        let Ok(mut content) = Content::read_text(path) else { return Ok(()) };
        if !path.is_symlink() && self.conceal(&mut content.text)? {
            file::write(path, &content.encode_alike(&content.text))?;
        }
        Ok(())
    }

    /// Returns whether the text held a secret.
    fn conceal(&mut self, text: &mut String) -> Result<bool, Error> {
        let secrets: Vec<_> = self.secrets.iter().map(|secret| secret.as_str()).collect();
        let mut places = find_secrets(text, &secrets);
        for (marker, _) in markers::find(text) {
            places.retain(|place| place.end <= marker.start || marker.end <= place.start);
        }
        for place in places.iter().rev() {
            let id = self.id_of(&text[place.clone()])?;
            text.replace_range(place.clone(), &format!("{}{id}", markers::PREFIX));
        }
        Ok(!places.is_empty())
    }

    fn id_of(&mut self, spelling: &str) -> Result<String, Error> {
        if let Some((id, _)) = self.saved.iter().find(|(_, saved)| saved.as_str() == spelling) {
            return Ok(id.clone());
        }
        let id = self.store.save_backup_secret(spelling)?;
        self.saved.insert(id.clone(), spelling.to_owned().into());
        Ok(id)
    }
}

/// Lists the secrets of the entries that an import has replaced in a file.
fn imported_secrets(
    user: &UserContext,
    record: &Record,
    in_keyring: &[Zeroizing<String>],
) -> Vec<Zeroizing<String>> {
    let mut secrets = Vec::new();
    for replaced in replaced_entries(user, record) {
        secrets.extend(secrets_without_io(user, &replaced.original));
        for text in strings_in(&replaced.original.value) {
            let parts = literal_parts(text);
            let is_made_of_them =
                |secret: &Zeroizing<String>| parts.iter().all(|part| secret.contains(part));
            // A secret such as `postgres://me:PASSWORD@${HOST}/db` is in the file only in parts.
            if parts.len() > 1 && in_keyring.iter().any(is_made_of_them) {
                secrets.extend(parts.iter().map(|part| Zeroizing::new((*part).to_owned())));
            }
        }
    }
    secrets.retain(|secret| !secret.contains(markers::PREFIX));
    secrets
}

fn strings_in(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(strings_in).collect(),
        Value::Object(members) => members.values().flat_map(strings_in).collect(),
        _ => Vec::new(),
    }
}

/// Splits a text at its placeholders, such as `${NAME}`, `{env:NAME}` and `$NAME`.
fn literal_parts(mut text: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    while let Some(start) = text.find(['$', '{']) {
        parts.push(&text[..start]);
        let rest = text[start..].trim_start_matches('$');
        text = match rest.strip_prefix('{') {
            Some(braced) => braced.split_once('}').map_or("", |(_, after)| after),
            None => rest.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_'),
        };
    }
    parts.push(text);
    parts
}
