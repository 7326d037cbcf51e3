//! A system without inotify, where each check looks at the files themselves.

use std::path::Path;

#[derive(Debug)]
pub(super) enum Notifier {}

impl Notifier {
    pub(super) fn new() -> Option<Self> {
        None
    }

    pub(super) fn take_events(&self) -> bool {
        match *self {}
    }

    pub(super) fn watch_name(&self, _path: &Path) -> bool {
        match *self {}
    }

    pub(super) fn watch(&self, _path: &Path) -> bool {
        match *self {}
    }
}
