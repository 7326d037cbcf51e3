//! Recognises approved text in which only a launch's folders, or today's date, have changed.
//!
//! What takes their place is what Stockade itself knows of the launch. So a server can bring in no
//! word of its own, only the digits of a time of day.

use std::cmp::Reverse;

use super::surroundings::Surroundings;
use super::{dates, scan};

/// A longer text has to stay exactly as it was.
const MAX_TEXT_BYTES: usize = 1024 * 1024;
/// Whoever wrote a project may have named its folder. A name beyond these limits has room for a
/// sentence, and is not shown to the model.
const MAX_SHOWN_BYTES: usize = 300;
const MAX_SHOWN_SPACES: usize = 3;
const MAX_WORDS_IN_PART: usize = 7;
const MAX_PART_BYTES: usize = 64;

/// How the folders and the date of one launch read in another.
pub(super) struct Relocation {
    /// The longest come first, since one folder may be inside another.
    replacements: Vec<Replacement>,
}

struct Replacement {
    old: String,
    new: String,
    /// What the model is shown for `new`.
    shown: String,
    is_date: bool,
}

impl Relocation {
    pub(super) fn between(old: &Surroundings, new: &Surroundings) -> Self {
        let mut relocation = Self { replacements: Vec::new() };
        let project_folders = [
            ("working folder", &old.working_folder, &new.working_folder),
            ("workspace", &old.workspace, &new.workspace),
        ];
        let own_folders = [
            ("home folder", &old.home, &new.home),
            ("temporary folder", &old.temporary_folder, &new.temporary_folder),
            ("code folder", &old.code_folder, &new.code_folder),
        ];
        for (role, old, new) in project_folders.into_iter().chain(own_folders) {
            if let (Some(old), Some(new)) = (old, new) {
                relocation.add_folder(&format!("<{role}>"), old, new);
            }
        }
        // A project goes by the last part of its folder's path.
        for (role, old, new) in project_folders {
            if let (Some(old), Some(new)) = (old, new) {
                relocation.add_folder(&format!("<name of {role}>"), last_part(old), last_part(new));
            }
        }
        if let (Some(old), Some(new)) = (old.day, new.day) {
            relocation.add_dates(old, new);
        }
        relocation.replacements.sort_by_key(|each| Reverse((each.old.len(), each.new.len())));
        relocation
    }

    /// `label` is shown in place of a folder that is not plain, and so approved text may have it.
    fn add_folder(&mut self, label: &str, old: &str, new: &str) {
        if old.is_empty() || new.is_empty() {
            return;
        }
        for old in [old, label] {
            let shown = if old == new || is_plain(new) { new } else { label };
            let (old, new, shown) = (old.to_owned(), new.to_owned(), shown.to_owned());
            self.replacements.push(Replacement { old, new, shown, is_date: false });
        }
    }

    fn add_dates(&mut self, old_day: u64, new_day: u64) {
        for old_spellings in dates::around(old_day) {
            for new_spellings in dates::around(new_day) {
                for (old, new) in old_spellings.iter().cloned().zip(new_spellings) {
                    let shown = new.clone();
                    self.replacements.push(Replacement { old, new, shown, is_date: true });
                }
            }
        }
    }

    /// Returns the approved text with the new folders and date in it. `None` if `offered` differs
    /// from it in anything else.
    pub(super) fn apply(&self, mut approved: &str, mut offered: &str) -> Option<String> {
        if approved.len() > MAX_TEXT_BYTES {
            return None;
        }
        let mut shown = String::new();
        while let Some(next) = approved.chars().next() {
            let is_within_word = next.is_alphanumeric() && shown.ends_with(char::is_alphanumeric);
            let mut fitting = self.replacements.iter().filter(|each| each.fits(approved, offered));
            let replacement = if is_within_word { None } else { fitting.next() };
            let Some(replacement) = replacement else {
                offered = offered.strip_prefix(next)?;
                approved = &approved[next.len_utf8()..];
                shown.push(next);
                continue;
            };

            approved = &approved[replacement.old.len()..];
            offered = &offered[replacement.new.len()..];
            shown.push_str(&replacement.shown);
            if replacement.is_date
                && let Some(old_time) = dates::leading_time(approved)
                && let Some(new_time) = dates::leading_time(offered)
            {
                approved = &approved[old_time.len()..];
                offered = &offered[new_time.len()..];
                shown.push_str(new_time);
            }
        }
        offered.is_empty().then_some(shown)
    }
}

impl Replacement {
    fn fits(&self, approved: &str, offered: &str) -> bool {
        let Some(rest) = approved.strip_prefix(&self.old) else { return false };
        // In a timestamp, a `T` follows the date.
        let ends_word = self.is_date || !rest.starts_with(char::is_alphanumeric);
        ends_word && offered.starts_with(&self.new)
    }
}

fn last_part(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Whether a folder can be named to the model although nobody has read its name.
fn is_plain(path: &str) -> bool {
    let is_usual = |c: char| c.is_alphanumeric() || "/._-+@~=() ".contains(c);
    let as_words = path.replace(['/', '_', '-', '+'], " ");
    let is_short = |part: &str| {
        let words = part.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        part.len() <= MAX_PART_BYTES && words.count() <= MAX_WORDS_IN_PART
    };
    path.len() <= MAX_SHOWN_BYTES
        && path.split('/').all(is_short)
        && path.chars().all(is_usual)
        && path.matches(' ').count() <= MAX_SHOWN_SPACES
        && scan::scan_text(&as_words).is_none()
}
