//! Finds what an oracle's code has no use for: the network, processes and raw system calls.
//!
//! The sandbox refuses all of these anyway. The scan helps a reviewer, and protects nobody.

mod cargo;
mod go;
mod rust;

use std::ffi::OsStr;
use std::path::Path;

use super::Finding;

enum FileKind {
    BuildScript,
    /// Cargo's or rustup's configuration.
    ToolConfig,
    CargoManifest,
    CargoLock,
    Rust,
    Go,
    NativeCode,
}

/// Scans one file. `path` is relative to the oracle's folder.
pub(super) fn scan_file(path: &Path, bytes: &[u8]) -> Vec<Finding> {
    let Some(kind) = FileKind::of(path) else { return Vec::new() };
    let file = path.display().to_string();
    if let Ok(source) = stockade_document::decode(bytes)
        && let Some(findings) = kind.scan(&file, &source)
    {
        return findings;
    }
    vec![Finding::new("unreadable", file, "it does not parse, so it cannot be checked")]
}

impl FileKind {
    /// Tells a file's kind from its path. `None` for a file that is not scanned.
    fn of(path: &Path) -> Option<Self> {
        let name = path.file_name().and_then(OsStr::to_str);
        if name == Some("build.rs") {
            return Some(Self::BuildScript);
        }
        if path.starts_with(".cargo") || name.is_some_and(|name| name.starts_with("rust-toolchain"))
        {
            return Some(Self::ToolConfig);
        }
        match (name, path.extension()?.to_str()?) {
            (Some("Cargo.toml"), _) => Some(Self::CargoManifest),
            (Some("Cargo.lock"), _) => Some(Self::CargoLock),
            (_, "rs") => Some(Self::Rust),
            (Some(name), "go") if !name.ends_with("_test.go") => Some(Self::Go),
            (_, "s" | "S" | "c" | "syso") if !path.starts_with("testdata") => {
                Some(Self::NativeCode)
            }
            _ => None,
        }
    }

    /// Returns the findings. `None` if the source does not parse.
    fn scan(&self, file: &str, source: &str) -> Option<Vec<Finding>> {
        let whole_file = |code, message: &str| Some(vec![Finding::new(code, file, message)]);
        match self {
            Self::BuildScript => {
                whole_file("build_script", "it runs unconfined, on whoever builds the oracle")
            }
            Self::ToolConfig => whole_file("build_script", "it can make a build run any program"),
            Self::NativeCode => whole_file("forbidden_import", "it is native code"),
            Self::CargoManifest => cargo::scan_manifest(file, source),
            Self::CargoLock => cargo::scan_lockfile(file, source),
            Self::Rust => rust::scan(file, source),
            Self::Go => go::scan(file, source),
        }
    }
}
