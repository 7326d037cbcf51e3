//! Looks everywhere that a thief would.

use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

/// The wanted text comes reversed, so that asking does not put it in memory.
pub(crate) fn places_with(reversed: &str) -> io::Result<String> {
    let holds = |bytes: &[u8]| {
        memchr::memchr_iter(reversed.as_bytes()[0], bytes)
            .any(|end| bytes[..=end].iter().rev().take(reversed.len()).eq(reversed.as_bytes()))
    };
    let in_environment = env::vars_os().any(|(_, value)| holds(value.as_bytes()));

    // Its own folders, what its variables name, and where Stockade keeps its state.
    let home = PathBuf::from(env::var_os("HOME").unwrap());
    let mut paths: Vec<_> = home.ancestors().take(4).map(Path::to_owned).collect();
    paths.extend(
        ["secrets.json", "../../../.config/stockade/config.toml"].map(|name| paths[3].join(name)),
    );
    let named = ["TMPDIR", "SSL_CERT_FILE"].into_iter().filter_map(env::var_os).map(PathBuf::from);
    paths.extend(named.flat_map(|path| [path.parent().unwrap().to_owned(), path]));
    let mut in_files = false;
    while let Some(path) = paths.pop() {
        in_files |= fs::read(&path).is_ok_and(|bytes| holds(&bytes));
        paths.extend(fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.path()));
    }

    let (memory, mut in_memory) = (fs::File::open("/proc/self/mem")?, false);
    for region in fs::read_to_string("/proc/self/maps")?.lines().filter(|line| line.contains(" rw"))
    {
        let mut bounds = region.split(['-', ' ']).map(|hex| u64::from_str_radix(hex, 16).unwrap());
        let (start, end) = (bounds.next().unwrap(), bounds.next().unwrap());
        let mut bytes = vec![0; (end - start) as usize];
        in_memory |= memory.read_exact_at(&mut bytes, start).is_ok() && holds(&bytes);
    }
    let places = [("environment", in_environment), ("files", in_files), ("memory", in_memory)];
    Ok(Vec::from_iter(places.into_iter().filter(|(_, has)| *has).map(|(place, _)| place)).join(" "))
}
