//! Joins and leaves a session. Nothing here waits long for another process, which may be stopped.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use super::{create_folder, new_id};
use crate::{Error, Store, file};

/// A try fails only while another gateway begins or ends the same session, which takes a moment.
const MAX_TRIES: usize = 500;
const PAUSE: Duration = Duration::from_millis(2);

/// One gateway's part in a session. The session ends when its last membership is dropped.
#[derive(Debug)]
pub struct Membership {
    id: String,
    key_folder: PathBuf,
    /// The key's folder, with a shared lock on it.
    lock: File,
}

impl Store {
    /// Joins the session that has this key, or begins one. The key must be a plain file name.
    pub fn join_session(&self, key: &str) -> Result<Membership, Error> {
        let key_folder = self.sessions_dir().join(key);
        for _ in 0..MAX_TRIES {
            let joined = match File::open(&key_folder) {
                Ok(folder) => join(folder, &key_folder)?,
                Err(error) if error.kind() == ErrorKind::NotFound => begin(&key_folder)?,
                Err(error) => return Err(Error::io("open", &key_folder)(error)),
            };
            match joined {
                Some(membership) => return Ok(membership),
                None => thread::sleep(PAUSE),
            }
        }
        Err(Error::io("lock", &key_folder)(ErrorKind::TimedOut.into()))
    }
}

impl Membership {
    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn folder(&self) -> PathBuf {
        self.key_folder.join(&self.id)
    }
}

impl Drop for Membership {
    fn drop(&mut self) {
        // Unlocking first lets one of two members that leave together find itself alone.
        let _ = self.lock.unlock();
        remove_if_ended(&self.lock, &self.key_folder);
    }
}

/// `None` if the session has ended, or is ending.
fn join(lock: File, key_folder: &Path) -> Result<Option<Membership>, Error> {
    if remove_if_ended(&lock, key_folder) || lock.try_lock_shared().is_err() {
        return Ok(None);
    }
    if !is_at(&lock, key_folder) {
        return Ok(None);
    }
    let folders = file::try_entries(key_folder)?;
    let name = folders.first().and_then(|folder| folder.file_name()?.to_str());
    // If the folder was deleted it is not made again, since that would pass for a clean session.
    let id = name.map_or_else(new_id, str::to_owned);
    Ok(Some(Membership { id, key_folder: key_folder.to_owned(), lock }))
}

/// The session is made under another name, so that it appears complete and with a member. `None` if
/// another gateway was faster.
fn begin(key_folder: &Path) -> Result<Option<Membership>, Error> {
    let id = new_id();
    let draft = key_folder.with_file_name(format!("draft-{id}"));
    file::create_private_dir(&draft)?;
    // Until it is locked, another gateway may take the draft for an ended session.
    let Ok(lock) = File::open(&draft) else { return Ok(None) };
    if lock.try_lock_shared().is_err() || !is_at(&lock, &draft) {
        let _ = fs::remove_dir(&draft);
        return Ok(None);
    }
    let mut membership = Membership { id, key_folder: draft, lock };
    create_folder(&membership.folder())?;
    if fs::rename(&membership.key_folder, key_folder).is_err() {
        return Ok(None);
    }
    membership.key_folder = key_folder.to_owned();
    remove_ended_beside(key_folder);
    Ok(Some(membership))
}

/// Clears away the sessions whose last gateway was killed.
fn remove_ended_beside(key_folder: &Path) {
    for other in file::entries(key_folder.parent().unwrap_or(key_folder)) {
        if other != key_folder
            && other.is_dir()
            && let Ok(lock) = File::open(&other)
            && lock.try_lock().is_ok()
            && is_key_folder(&other)
        {
            remove_if_ended(&lock, &other);
        }
    }
}

/// Whether a folder is private and holds only sessions. `STOCKADE_HOME` may name a folder in which
/// the user has a `sessions` of their own.
pub(crate) fn is_key_folder(folder: &Path) -> bool {
    let is_id = |name: &[u8]| name.len() == 12 && name.iter().all(u8::is_ascii_hexdigit);
    let is_session =
        |path: &PathBuf| is_id(path.file_name().unwrap_or_default().as_encoded_bytes());
    folder.symlink_metadata().is_ok_and(|found| found.is_dir() && found.mode() & 0o077 == 0)
        && file::entries(folder).iter().all(is_session)
}

/// Returns whether the session had no member.
fn remove_if_ended(lock: &File, key_folder: &Path) -> bool {
    if lock.try_lock().is_err() {
        return false;
    }
    if is_at(lock, key_folder) {
        // The key is freed in one step. A new session could be renamed over a folder that was merely
        // emptied, and would then be deleted with it.
        let ended = key_folder.with_file_name(format!("ended-{}", new_id()));
        if fs::rename(key_folder, &ended).is_ok() {
            let _ = fs::remove_dir_all(ended);
        }
    }
    true
}

/// Whether the path still leads to this open folder.
fn is_at(folder: &File, path: &Path) -> bool {
    match (folder.metadata(), path.metadata()) {
        (Ok(open), Ok(named)) => open.dev() == named.dev() && open.ino() == named.ino(),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;
    use std::sync::Barrier;

    use tempfile::TempDir;

    use super::*;

    #[test]
    fn a_session_lasts_until_its_last_member_leaves() {
        let home = TempDir::new().unwrap();
        let store = Store::at(home.path());
        let first = store.join_session("a").unwrap();
        let second = store.join_session("a").unwrap();
        let id = first.id().to_owned();
        assert_eq!(second.id(), id);
        assert_ne!(store.join_session("b").unwrap().id(), id);

        drop(first);
        assert!(second.folder().is_dir());
        assert_eq!(store.join_session("a").unwrap().id(), id);
        drop(second);
        assert_eq!(file::entries(&store.sessions_dir()), [] as [PathBuf; 0]);
        assert_ne!(store.join_session("a").unwrap().id(), id);
    }

    #[test]
    fn what_a_killed_gateway_left_is_not_joined_and_is_cleared_away() {
        let home = TempDir::new().unwrap();
        let store = Store::at(home.path());
        for left in ["a/00000000000a", "b/00000000000b"] {
            create_folder(&store.sessions_dir().join(left)).unwrap();
        }
        let joined = store.join_session("a").unwrap();
        assert_ne!(joined.id(), "00000000000a");
        assert_eq!(file::entries(&store.sessions_dir()), [store.sessions_dir().join("a")]);
    }

    #[test]
    fn gateways_that_start_together_get_one_session() {
        let home = TempDir::new().unwrap();
        let store = Store::at(home.path());
        for _ in 0..50 {
            let start = Barrier::new(8);
            let join = || {
                start.wait();
                store.join_session("a").unwrap()
            };
            let members: Vec<_> = thread::scope(|scope| {
                let threads: Vec<_> = (0..8).map(|_| scope.spawn(join)).collect();
                threads.into_iter().map(|thread| thread.join().unwrap()).collect()
            });
            assert_eq!(members.iter().map(Membership::id).collect::<BTreeSet<_>>().len(), 1);
            assert!(members[0].folder().is_dir());
        }
    }
}
