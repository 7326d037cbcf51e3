//! Saves a home as files that git can hold, and restores it.
//!
//! A release's `state` folder has:
//!
//! - `home/`, with each regular file exactly as the release wrote it;
//! - `files.txt`, with each path's kind and mode, since git keeps no modes and no empty folders;
//! - `locations.txt`, with the temporary folder and the ports that the files name.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use super::hashes;
use super::home::{Home, MADE_AFRESH};
use crate::release::Release;

/// The audit log is history, which nothing follows, so it is restored without a change.
const AUDIT_FOLDER: &str = ".local/share/stockade/audit/";

/// Texts in the saved files, and what each becomes in a restored home.
#[derive(Default)]
pub(super) struct Replacements(Vec<(String, String)>);

impl Replacements {
    pub(super) fn add(&mut self, saved: String, restored: String) {
        self.0.push((saved, restored));
    }

    pub(super) fn apply(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for (saved, restored) in &self.0 {
            text = text.replace(saved, restored);
        }
        text
    }
}

pub(super) fn save(home: &Home, release: &Release) {
    let folder = release.folder.join("state");
    let mut listing = String::new();
    for (path, content) in home.w.snapshot() {
        let relative = path.strip_prefix(home.w.path("~")).unwrap();
        if MADE_AFRESH.iter().any(|entry| relative.starts_with(entry)) {
            continue;
        }
        let name = relative.display();
        let metadata = path.symlink_metadata().unwrap();
        let mode = metadata.permissions().mode() & 0o777;
        if metadata.is_symlink() {
            listing += &format!("{name} link {}\n", path.read_link().unwrap().display());
        } else if metadata.is_dir() {
            listing += &format!("{name} folder {mode:o}\n");
        } else if metadata.is_file() {
            listing += &format!("{name} file {mode:o}\n");
            let copy = folder.join("home").join(relative);
            fs::create_dir_all(copy.parent().unwrap()).unwrap();
            fs::write(copy, content).unwrap();
        }
    }
    fs::write(folder.join("files.txt"), listing).unwrap();

    let locations = home.locations().map(|(name, text)| format!("{name} {text}\n"));
    fs::write(folder.join("locations.txt"), locations.concat()).unwrap();
}

pub(super) fn restore(release: &Release) -> Home {
    let home = Home::new();
    let folder = release.folder.join("state");
    let saved_home = folder.join("home");
    let mut replacements = moved_locations(&folder, &home);
    hashes::add_replacements(&saved_home, &mut replacements);

    for line in fs::read_to_string(folder.join("files.txt")).unwrap().lines() {
        let [name, kind, detail] = line.split(' ').collect::<Vec<_>>()[..] else {
            panic!("`{line}` is not a line of files.txt");
        };
        let path = home.w.path("~").join(replacements.apply(name));
        if kind == "link" {
            symlink(detail, path).unwrap();
            continue;
        }
        if kind == "folder" {
            fs::create_dir_all(&path).unwrap();
        } else {
            let saved = saved_home.join(name);
            let mut content = fs::read(&saved).unwrap_or_else(|error| panic!("{saved:?}: {error}"));
            if !name.starts_with(AUDIT_FOLDER)
                && let Ok(text) = str::from_utf8(&content)
            {
                content = replacements.apply(text).into_bytes();
            }
            fs::write(&path, content).unwrap();
        }
        let mode = u32::from_str_radix(detail, 8).unwrap();
        fs::set_permissions(&path, Permissions::from_mode(mode)).unwrap();
    }
    home
}

fn moved_locations(folder: &Path, home: &Home) -> Replacements {
    let saved_locations = fs::read_to_string(folder.join("locations.txt")).unwrap();
    let mut replacements = Replacements::default();
    for (name, restored) in home.locations() {
        let prefix = format!("{name} ");
        if let Some(saved) = saved_locations.lines().find_map(|line| line.strip_prefix(&prefix)) {
            replacements.add(saved.to_owned(), restored);
        }
    }
    replacements
}
