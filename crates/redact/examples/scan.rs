//! Shows what masking would change in the text files under some folders.
//!
//! Prints the first changed line of each such file, and then the counts. Exits 1 if the share of
//! changed files is not below the target.

#![allow(clippy::print_stdout, reason = "a tool for developers")]

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{fs, io};

use stockade_redact::Redactor;

const TARGET_PERCENT: f64 = 0.3;
const SHOWN_BYTES_EACH_SIDE: usize = 60;

#[derive(Default)]
struct Counts {
    files: u32,
    changed: u32,
}

fn main() -> io::Result<ExitCode> {
    let mut all = Counts::default();
    for folder in std::env::args_os().skip(1).map(PathBuf::from) {
        let mut counts = Counts::default();
        scan(&folder, &mut counts)?;
        counts.print(&folder.to_string_lossy());
        all.files += counts.files;
        all.changed += counts.changed;
    }
    all.print("all");
    Ok(if all.percent() < TARGET_PERCENT { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn scan(folder: &Path, counts: &mut Counts) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let (path, kind) = (entry.path(), entry.file_type()?);
        if kind.is_dir() {
            scan(&path, counts)?;
        } else if kind.is_file()
            && let Ok(text) = String::from_utf8(fs::read(&path)?)
        {
            counts.files += 1;
            let masked = Redactor::default().text(&text);
            if let Some(at) = text.bytes().zip(masked.bytes()).position(|(a, b)| a != b) {
                counts.changed += 1;
                let start = text.floor_char_boundary(at.saturating_sub(SHOWN_BYTES_EACH_SIDE));
                let end = text.floor_char_boundary(at + SHOWN_BYTES_EACH_SIDE);
                let before = text[start..at].rsplit('\n').next().unwrap_or_default().trim_start();
                let after = text[at..end].lines().next().unwrap_or_default();
                println!("{}: {:?}", path.display(), format!("{before}«{after}"));
            }
        }
    }
    Ok(())
}

impl Counts {
    fn percent(&self) -> f64 {
        100.0 * f64::from(self.changed) / f64::from(self.files)
    }

    fn print(&self, name: &str) {
        println!(
            "= {name}: {} of {} files changed ({:.2}%)",
            self.changed,
            self.files,
            self.percent()
        );
    }
}
