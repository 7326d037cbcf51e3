//! Remembers what an addon does at its starts, so that no client waits for it in vain again.

use std::path::PathBuf;

use stockade_types::AddonName;

use crate::{Store, file};

#[derive(Debug, Clone, Copy)]
pub enum Habit {
    /// It does not ask for its client's roots.
    IgnoresRoots,
    /// It has no saved offer, and made none in the time that a client's lists wait.
    ListsLate,
}

impl Store {
    pub fn has_habit(&self, addon: &AddonName, habit: Habit) -> bool {
        self.habit_file(addon, habit).exists()
    }

    /// A failure is not reported, since the next start of the addon finds this out again.
    pub fn note_habit(&self, addon: &AddonName, habit: Habit, has_it: bool) {
        let path = self.habit_file(addon, habit);
        let _ = if has_it { file::write(&path, b"") } else { file::remove_if_present(&path) };
    }

    fn habit_file(&self, addon: &AddonName, habit: Habit) -> PathBuf {
        let name = match habit {
            Habit::IgnoresRoots => "ignores-roots",
            Habit::ListsLate => "lists-late",
        };
        self.offers_root().join(addon).join(name)
    }
}
