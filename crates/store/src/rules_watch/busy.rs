//! Spares a busy gateway from looking at the same paths before every call.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::notifier::Notifier;

/// The paths are looked at this often in any case, since a mount or a lock causes no event.
const PERIOD: Duration = Duration::from_millis(100);
/// A notifier is scarce, so one is held only while the watch is asked this often in a period.
const CHECKS_WHEN_BUSY: u32 = 32;

#[derive(Debug, Default)]
pub struct BusyWatch {
    paths: Vec<PathBuf>,
    notifier: Option<Notifier>,
    period_began: Option<Instant>,
    checks_in_period: u32,
    /// Set once a notifier has turned out not to cover these paths.
    has_given_up: bool,
}

impl BusyWatch {
    pub fn new(paths: Vec<PathBuf>) -> Self {
        Self { paths, ..Self::default() }
    }

    /// False only if no path was made, replaced or removed since this last returned true.
    pub fn may_have_changed(&mut self) -> bool {
        let now = Instant::now();
        self.checks_in_period = self.checks_in_period.saturating_add(1);
        if self.period_began.is_none_or(|began| now - began >= PERIOD) {
            if self.checks_in_period < CHECKS_WHEN_BUSY {
                self.notifier = None;
            }
            self.period_began = Some(now);
            self.checks_in_period = 0;
            return true;
        }
        match &self.notifier {
            Some(notifier) if !notifier.take_events() => return false,
            None if self.has_given_up || self.checks_in_period < CHECKS_WHEN_BUSY => return true,
            None => self.notifier = Notifier::new(),
            Some(_) => {}
        }
        // An event may have put another folder at a path, which then has to be watched too.
        self.notifier.take_if(|notifier| !self.paths.iter().all(|path| notifier.watch_name(path)));
        self.has_given_up = self.notifier.is_none();
        true
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_busy_watch_skips_only_what_changes_no_path() {
        let root = tempfile::tempdir_in("/dev/shm").unwrap();
        let at = |path: &str| root.path().join(path);
        let mut watch = BusyWatch::new(vec![at("a/b")]);
        let changes: [&dyn Fn() -> std::io::Result<()>; 4] = [
            &|| fs::create_dir_all(at("a/b")),
            &|| fs::remove_dir(at("a/b")).and(fs::create_dir(at("a/b"))),
            &|| fs::rename(at("a/b"), at("a/c")),
            &|| fs::rename(at("a"), at("moved")),
        ];
        for (index, change) in changes.iter().enumerate() {
            assert!((0..10_000).any(|_| !watch.may_have_changed()), "{index}");
            change().unwrap();
            assert!(watch.may_have_changed(), "{index}");
        }
    }
}
