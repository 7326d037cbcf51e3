//! The markers that stand for secrets in backups and records. Each names an entry of the keyring.

use std::ops::Range;

use stockade_store::Store;

pub const PREFIX: &str = "STOCKADE_KEYRING_";
const ID_LENGTH: usize = 32;

/// Returns the place and the id of each marker.
pub(crate) fn find(text: &str) -> Vec<(Range<usize>, &str)> {
    let mut markers = Vec::new();
    for start in memchr::memmem::find_iter(text.as_bytes(), PREFIX) {
        let end = start + PREFIX.len() + ID_LENGTH;
        if let Some(id) = text.get(start + PREFIX.len()..end)
            && id.bytes().all(|byte| byte.is_ascii_hexdigit())
        {
            markers.push((start..end, id));
        }
    }
    markers
}

/// Puts back each secret that the keyring gives without asking anybody. The other markers stay.
pub(super) fn fill_in(store: &Store, text: &str) -> String {
    let ids: Vec<_> = find(text).into_iter().map(|(_, id)| id.to_owned()).collect();
    let mut text = text.to_owned();
    for (id, secret) in store.readable_backup_secrets(&ids) {
        text = text.replace(&format!("{PREFIX}{id}"), &secret);
    }
    text
}
