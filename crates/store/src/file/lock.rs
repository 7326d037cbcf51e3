//! Takes locks on files. The holder of a lock may be stopped, as by Ctrl-Z, so no wait here is
//! silent or endless.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::sync::OnceLock;
use std::thread;
use std::time::{Duration, Instant};

use crate::Error;
use crate::holder::Holder;

/// A longer wait is announced.
const SILENT_WAIT: Duration = Duration::from_secs(1);
const MAX_WAIT_FOR_STOPPED: Duration = Duration::from_secs(5);
/// Longer than the refresh of a login may take, which is the slowest work under a lock.
const MAX_WAIT: Duration = Duration::from_secs(45);
const FIRST_PAUSE: Duration = Duration::from_millis(1);
const MAX_PAUSE: Duration = Duration::from_millis(50);

static ANNOUNCE: OnceLock<fn(&str)> = OnceLock::new();

/// Sets how this process tells its user that it is waiting for a lock.
pub fn announce_waits_with(announce: fn(&str)) {
    ANNOUNCE.get_or_init(|| announce);
}

/// Takes the exclusive lock on an open file or folder, until that is closed. A wait is announced
/// with the holder's name, and ends in [`Error::Locked`] if the holder does not let go.
pub fn lock(file: &File, path: &Path) -> Result<(), Error> {
    let began = Instant::now();
    let mut pause = FIRST_PAUSE;
    let mut is_announced = false;
    loop {
        // The time is read before the try, so that a process that was itself stopped tries again.
        let waited = began.elapsed();
        if try_lock(file, path)? {
            return Ok(());
        }
        if waited >= SILENT_WAIT {
            let holder = Holder::of(file);
            if waited >= if holder.is_stopped() { MAX_WAIT_FOR_STOPPED } else { MAX_WAIT } {
                return Err(Error::Locked { path: path.to_owned(), holder });
            }
            if !is_announced && let Some(announce) = ANNOUNCE.get() {
                announce(&format!(
                    "waiting for the lock on `{}`, held by {holder}",
                    path.display()
                ));
            }
            is_announced = true;
        }
        thread::sleep(pause);
        pause = MAX_PAUSE.min(pause * 2);
    }
}

/// Like [`lock`], but returns false at once if the lock is held.
pub fn try_lock(file: &File, path: &Path) -> Result<bool, Error> {
    match file.try_lock() {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => Err(Error::io("lock", path)(error)),
    }
}

/// Makes a folder if necessary, and locks it. Returns `None` if the lock is held.
pub(crate) fn try_lock_folder(path: &Path) -> Result<Option<File>, Error> {
    super::write::create_private_dir(path)?;
    let folder = File::open(path).map_err(Error::io("lock", path))?;
    Ok(try_lock(&folder, path)?.then_some(folder))
}
