//! Notices when a file has changed, without reading the file.

mod busy;
#[cfg_attr(not(target_os = "linux"), path = "no_notifier.rs")]
mod notifier;
mod version;

use std::path::PathBuf;

pub use self::busy::BusyWatch;
use self::notifier::Notifier;
use self::version::WatchedFile;

/// A user can have only so many notifiers, which editors need too. So a watch takes one only once
/// it has been asked this often between two full checks, and works without one if there is none.
const CHECKS_WHEN_BUSY: u32 = 16;
/// The notifier is given back after this many full checks with no other check between them.
const FULL_CHECKS_WHEN_IDLE: u32 = 8;

/// Tells cheaply whether the rules have to be read again. The default watches nothing.
#[derive(Debug, Default)]
pub struct RulesWatch {
    urgent: Vec<WatchedFile>,
    others: Vec<WatchedFile>,
    /// Says with one system call that none of the urgent files can have changed.
    notifier: Option<Notifier>,
    may_take_notifier: bool,
    checks_since_full_check: u32,
    full_checks_in_a_row: u32,
}

impl RulesWatch {
    pub(crate) fn new(urgent: Vec<PathBuf>, others: Vec<PathBuf>) -> Self {
        Self {
            urgent: urgent.into_iter().filter_map(WatchedFile::new).collect(),
            others: others.into_iter().filter_map(WatchedFile::new).collect(),
            notifier: None,
            may_take_notifier: true,
            checks_since_full_check: 0,
            full_checks_in_a_row: 0,
        }
    }

    /// Checks only the files whose change must stop the very next call: the config, the
    /// revocations, the feed, the signed policy and the plugins' approvals. Each change is reported
    /// once.
    pub fn urgent_changed(&mut self) -> bool {
        self.checks_since_full_check = self.checks_since_full_check.saturating_add(1);
        match &self.notifier {
            Some(notifier) if !notifier.take_events() => return false,
            None if self.may_take_notifier && self.checks_since_full_check >= CHECKS_WHEN_BUSY => {
                self.notifier = Notifier::new();
                self.may_take_notifier = false;
            }
            _ => {}
        }
        // An event may have put another file or folder at a path. The notifier is told before the
        // files are looked at, so that no change falls between the two.
        self.notifier
            .take_if(|notifier| !self.urgent.iter().all(|file| notifier.watch(file.path())));
        refresh(&mut self.urgent)
    }

    /// Checks every watched file. Each change is reported once.
    pub fn any_changed(&mut self) -> bool {
        let was_asked = std::mem::take(&mut self.checks_since_full_check) > 0;
        self.full_checks_in_a_row =
            if was_asked { 0 } else { self.full_checks_in_a_row.saturating_add(1) };
        if self.full_checks_in_a_row >= FULL_CHECKS_WHEN_IDLE {
            self.notifier = None;
            self.may_take_notifier = true;
        }
        let urgent_changed = refresh(&mut self.urgent);
        let others_changed = refresh(&mut self.others);
        urgent_changed || others_changed
    }
}

/// Notes the present version of every file, and returns whether any has changed.
fn refresh(files: &mut [WatchedFile]) -> bool {
    let mut changed = false;
    for file in files {
        changed |= file.refresh();
    }
    changed
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use super::*;

    fn keep_busy(watch: &mut RulesWatch) {
        for _ in 0..CHECKS_WHEN_BUSY {
            assert!(!watch.urgent_changed());
        }
    }

    #[test]
    fn a_busy_watch_sees_every_kind_of_change_at_once() {
        let root = tempfile::tempdir_in("/dev/shm").unwrap();
        let at = |path: &str| root.path().join(path);
        let file = at("a/b/file");
        let mut watch = RulesWatch::new(vec![file.clone()], Vec::new());
        keep_busy(&mut watch);
        fs::create_dir_all(at("a/b")).unwrap();
        let changes: [&dyn Fn() -> std::io::Result<()>; 9] = [
            &|| fs::write(&file, "1"),
            &|| fs::write(&file, "22"),
            &|| fs::write(at("new"), "333").and(fs::rename(at("new"), &file)),
            &|| fs::hard_link(&file, at("hard")).and(fs::write(at("hard"), "4444")),
            &|| fs::write(at("hard"), "55555"),
            &|| fs::rename(at("a"), at("moved")),
            &|| fs::rename(at("moved"), at("a")),
            &|| fs::remove_file(&file),
            &|| symlink(at("hard"), &file),
        ];
        for (index, change) in changes.iter().enumerate() {
            keep_busy(&mut watch);
            assert!(watch.notifier.is_some(), "{index}");
            change().unwrap();
            assert!(watch.urgent_changed(), "{index}");
        }
        keep_busy(&mut watch);
        fs::write(at("new"), "666666").and(fs::rename(at("new"), at("hard"))).unwrap();
        assert!(watch.notifier.is_none() && watch.urgent_changed());
    }

    #[test]
    fn only_a_busy_watch_has_a_notifier() {
        let root = tempfile::tempdir_in("/dev/shm").unwrap();
        let mut watch = RulesWatch::new(vec![root.path().join("file")], Vec::new());
        for _ in 0..100 {
            assert!(!watch.urgent_changed() && !watch.any_changed() && watch.notifier.is_none());
        }
        keep_busy(&mut watch);
        for _ in 0..=FULL_CHECKS_WHEN_IDLE {
            assert!(watch.notifier.is_some() && !watch.any_changed());
        }
        assert!(watch.notifier.is_none());
    }
}
