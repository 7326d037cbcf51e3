//! Passes on the records that wait to be chained, and keeps them from being passed on again once
//! they are.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::hash::BuildHasher;

use crate::audit::chain::own_members;
use crate::audit::waiting;
use crate::file::Spool;
use crate::{Error, file};

#[derive(Default)]
pub(super) struct Spooled {
    /// The spool's files that have been read, and that were still there at the last look.
    read: BTreeSet<OsString>,
    /// How often each record was passed on and has not been met in the log yet, by its hash.
    unchained: HashMap<u64, usize>,
}

impl Spooled {
    pub(super) fn read_new(
        &mut self,
        spool: &Spool,
        visit: &mut dyn FnMut(&[u8]),
    ) -> Result<(), Error> {
        let mut read = BTreeSet::new();
        for path in waiting::not_begun(spool)? {
            let name = path.file_name().unwrap_or_default().to_owned();
            if !self.read.contains(&name) {
                let lines = file::read_if_present(&path)?.unwrap_or_default();
                for line in lines.split_inclusive(|byte| *byte == b'\n') {
                    *self.unchained.entry(self.hash_of(line)).or_default() += 1;
                }
                visit(&lines);
            }
            read.insert(name);
        }
        self.read = read;
        Ok(())
    }

    /// Passes on those of the log's new lines that were not passed on from the spool.
    pub(super) fn pass_others(&mut self, lines: &[u8], visit: &mut dyn FnMut(&[u8])) {
        if self.unchained.is_empty() {
            return visit(lines);
        }
        for line in lines.split_inclusive(|byte| *byte == b'\n') {
            let hash = self.hash_of(line);
            match self.unchained.get_mut(&hash) {
                Some(1) => drop(self.unchained.remove(&hash)),
                Some(count) => *count -= 1,
                None => visit(line),
            }
        }
    }

    fn hash_of(&self, line: &[u8]) -> u64 {
        self.unchained.hasher().hash_one(own_members(&String::from_utf8_lossy(line)))
    }
}
