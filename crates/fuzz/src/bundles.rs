//! What a bundle brings beside its manifest: the archive itself, and the files of a uv project.

use std::fs;
use std::io::{Cursor, Write};
use std::path::Path;
use std::sync::atomic::AtomicBool;

use stockade_install::for_fuzzing::{unpack_bundle, uv_requirements};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use crate::target::{Outcome, Target, TemporaryFolder, text_seeds};

pub(crate) const BUNDLE_ARCHIVE: Target =
    Target { name: "bundle-archive", check: check_archive, seeds: archive_seeds };

/// The fuzzer seldom gets a checksum right, so an input that is text describes an archive. Each
/// line names a file, a folder with `/`, or a link as `NAME>TARGET`.
fn archive_seeds() -> Vec<Vec<u8>> {
    let entries = "manifest.json\nbin/\nbin/run>../server/main.js\nserver\\main.js\n./here>.";
    vec![entries.into(), archive_of(entries)]
}

fn archive_of(entries: &str) -> Vec<u8> {
    let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
    let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    for entry in entries.lines() {
        // The writer refuses a name that it has had.
        let _ = match entry.split_once('>') {
            Some((name, target)) => writer.add_symlink(name, target, options),
            None => writer.start_file(entry, options),
        };
    }
    writer.finish().unwrap().into_inner()
}

/// Nothing is made beside the bundle's folder, and no link of an unpacked bundle leads out of it.
fn check_archive(input: &[u8]) -> Outcome {
    let archive = str::from_utf8(input).map_or_else(|_| input.to_owned(), archive_of);
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(&archive).unwrap();
    let parent = TemporaryFolder::new();
    let root = parent.path.join("bundle");

    let is_unpacked = unpack_bundle(&file, &root, &AtomicBool::new(false)).is_ok();
    for made in fs::read_dir(&parent.path).unwrap() {
        assert_eq!(made.unwrap().path(), root);
    }
    if is_unpacked && root.exists() {
        check_stays_inside(&root, &root);
    }
    Outcome::accepted_if(is_unpacked)
}

fn check_stays_inside(path: &Path, root: &Path) {
    assert!(path.canonicalize().unwrap().starts_with(root), "{path:?}");
    if path.symlink_metadata().unwrap().is_dir() {
        for entry in fs::read_dir(path).unwrap() {
            check_stays_inside(&entry.unwrap().path(), root);
        }
    }
}

pub(crate) const UV_PROJECT: Target =
    Target { name: "uv-project", check: check_uv_project, seeds: uv_project_seeds };

/// An input holds these files, with `|` between them.
const UV_FILES: [&str; 4] = ["main.py", "pyproject.toml", "uv.lock", "uv.toml"];

fn uv_project_seeds() -> Vec<Vec<u8>> {
    text_seeds(&[
        "# /// script\n# dependencies = ['a>=1']\n# [tool.uv]\n# exclude-newer = '2026-01-01'\n# ///",
        "|[build-system]\n[project]\nname = 'own'\ndependencies = ['a[x]', 'own[more]']\n\
         optional-dependencies.more = ['b']\n\
         [dependency-groups]\ndev = [{ include-group = 'lint' }]\nlint = ['c']\n\
         [tool.uv]\noverride-dependencies = ['b<2']\nsources.own = { workspace = true }\n\
         |version = 1\n[[package]]\nname = 'a'\nversion = '1'\nsource.registry = 'https://a.test'\n\
         resolution-markers = ['os_name == \"posix\"']\ndependencies = [{ name = 'b' }]\n\
         wheels = [{ hash = 'sha256:00' }]\n\
         |constraint-dependencies = ['c<3']",
    ])
}

/// No file adds an option, an address or a second line to a file of requirements.
fn check_uv_project(input: &[u8]) -> Outcome {
    let root = TemporaryFolder::new();
    for (name, content) in UV_FILES.iter().zip(input.split(|byte| *byte == b'|')) {
        fs::write(root.path.join(name), content).unwrap();
    }
    let Ok(lines) = uv_requirements(&root.path) else { return Outcome::Rejected };
    for line in &lines {
        assert!(!line.split_whitespace().any(|word| word.starts_with('-')), "{line:?}");
        // Python ends a line at each of these, and `/` is in every address.
        assert!(!line.contains(['\n', '\r', '\u{85}', '\u{2028}', '\u{2029}', '/']), "{line:?}");
    }
    Outcome::accepted_if(!lines.is_empty())
}
