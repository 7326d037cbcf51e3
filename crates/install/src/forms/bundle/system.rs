//! Whether a bundle is for this operating system and processor.

use std::env::consts::ARCH;

use serde_json::Value;

use crate::FormError;
use crate::forms::json::texts;

/// This system's name in a bundle's manifest.
pub(super) const PLATFORM: &str = if cfg!(target_os = "macos") { "darwin" } else { "linux" };
/// The first bytes of a program that tell what it runs on.
pub(super) const HEADER_BYTES: u64 = 20;

/// Each platform and each processor, with the words that stand for it in a file's name.
const PLATFORM_WORDS: &[(&str, &[&str])] = &[
    ("linux", &["linux"]),
    ("darwin", &["darwin", "macos", "mac", "osx", "apple"]),
    ("win32", &["win32", "win64", "windows", "win"]),
    ("freebsd", &["freebsd"]),
];
const PROCESSOR_WORDS: &[(&str, &[&str])] = &[
    ("x86_64", &["x64", "amd64"]),
    ("aarch64", &["arm64", "aarch64"]),
    ("other", &["arm", "armv6", "armv7", "i386", "i686", "386", "riscv64", "ppc64le", "s390x"]),
];
/// The processors by their `e_machine` in an ELF header.
const ELF_MACHINES: &[(&str, u8)] = &[("x86_64", 0x3e), ("aarch64", 0xb7)];

/// A `server.json` has no key for a bundle's system, so publishers put that in the file's name.
pub(crate) fn is_named_for_other_system(url: &str) -> bool {
    let name = url.rsplit('/').next().unwrap_or(url).to_ascii_lowercase();
    let name = name.replace("x86_64", "x64").replace("x86-64", "x64");
    let words: Vec<_> = name.split(|c: char| !c.is_ascii_alphanumeric()).collect();
    let names_only_others = |table: &[(&str, &[&str])], own: &str| {
        let is_named = |spellings: &[&str]| spellings.iter().any(|word| words.contains(word));
        let named: Vec<_> = table.iter().filter(|(_, spellings)| is_named(spellings)).collect();
        !named.is_empty() && named.iter().all(|(meaning, _)| *meaning != own)
    };
    names_only_others(PLATFORM_WORDS, PLATFORM) || names_only_others(PROCESSOR_WORDS, ARCH)
}

pub(super) fn check_platforms(manifest: &Value) -> Result<(), FormError> {
    let platforms = texts(&manifest["compatibility"]["platforms"]);
    if platforms.is_empty() || platforms.iter().any(|platform| platform == PLATFORM) {
        return Ok(());
    }
    Err(FormError::OtherSystem(format!("it runs only on {}", platforms.join(" and "))))
}

/// A manifest cannot name a processor, and need not name a platform. Its program's header does.
pub(super) fn check_program(header: &[u8]) -> Result<(), FormError> {
    let built_for = match header {
        [0x7f, b'E', b'L', b'F', ..] if PLATFORM != "linux" => "Linux",
        [0x7f, b'E', b'L', b'F', ..] if is_for_other_processor(header) => "another processor",
        [0xcf, 0xfa, 0xed, 0xfe, ..] | [0xca, 0xfe, 0xba, 0xbe, ..] if PLATFORM != "darwin" => {
            "macOS"
        }
        // A program that is built for every system begins with `MZq`.
        [b'M', b'Z', third, ..] if *third != b'q' => "Windows",
        _ => return Ok(()),
    };
    Err(FormError::OtherSystem(format!("its program is built for {built_for}")))
}

fn is_for_other_processor(elf_header: &[u8]) -> bool {
    let own = ELF_MACHINES.iter().find(|(processor, _)| *processor == ARCH);
    own.is_some_and(|(_, machine)| elf_header.get(18..20) != Some(&[*machine, 0]))
}
