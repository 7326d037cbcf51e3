//! The entries that an import has replaced, as a record still has them.

use stockade_launch::UserContext;

use crate::history::Record;
use crate::{ClientEntry, ConfigFile};

pub(crate) struct Replaced {
    pub(crate) original: ClientEntry,
    /// The addon that the entry serves now. `None` if it was merged into the shared entry.
    pub(crate) addon: Option<String>,
}

pub(crate) fn replaced_entries(user: &UserContext, record: &Record) -> Vec<Replaced> {
    let Some(original) = &record.original else { return Vec::new() };
    let mut file = ConfigFile::of_record(record);
    file.project = file.project_root(user);
    let written = file.parse_entries(record.written.as_bytes()).unwrap_or_default();

    let mut replaced = Vec::new();
    for original in file.parse_entries(original.as_bytes()).unwrap_or_default() {
        let now = written.iter().find(|one| one.list == original.list && one.name == original.name);
        if !original.runs_stockade() && now.is_none_or(ClientEntry::runs_stockade) {
            let addon = now.and_then(ClientEntry::addon).map(str::to_owned);
            replaced.push(Replaced { original, addon });
        }
    }
    replaced
}
