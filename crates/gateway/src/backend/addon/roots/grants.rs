//! Tells the user of roots that the addon may not read.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use percent_encoding::percent_decode_str;
use serde_json::Value;
use stockade_permissions::denial::{self, AddonState, Explanation};

use crate::backend::addon::channel::Channel;
use crate::backend::addon::state::Addon;
use crate::denied;

/// A process's roots past this many are passed on, but not compared with the grants.
const MAX_CHECKED_ROOTS: usize = 256;

/// Each root draws one note for each process, however often clients take turns.
pub(super) fn warn_of_closed_roots(addon: &Addon, channel: &Channel, roots: &[Value]) {
    let mut checked = channel.roots.checked.borrow_mut();
    let mut closed = Vec::new();
    for path in roots.iter().filter_map(path_of) {
        if checked.len() < MAX_CHECKED_ROOTS && checked.insert(path.clone()) {
            closed.extend(channel.denials.closed_root(&path));
        }
    }
    if closed.is_empty() {
        return;
    }

    denied::record(&addon.shared, &addon.entry, &addon.identity(), &Vec::from_iter(&closed));
    let causes = Explanation::Causes(closed);
    if let Some(note) = denial::note(addon.name(), AddonState::Installed, &causes) {
        addon.shared.warn(note.trim_start_matches("stockade: "));
    }
}

fn path_of(root: &Value) -> Option<PathBuf> {
    let path = root["uri"].as_str()?.strip_prefix("file://")?;
    let path = path.strip_prefix("localhost").unwrap_or(path);
    let bytes: Vec<u8> = percent_decode_str(path).collect();
    Some(PathBuf::from(OsStr::from_bytes(&bytes))).filter(|path| path.is_absolute())
}
