//! A policy that fits a team: addresses, repositories and hashes, denied tools, capped paths, and
//! servers outside Stockade. `cargo xtask e2e` has the real Node, Python and git.

mod addresses;
mod denied_tools;
mod hashes;
mod late_policies;
mod outside;
mod paths;
mod status;

use stockade_testkit::World;
use stockade_types::Sha256Hash;

/// The allowlist's item for a file.
fn hash_item(w: &World, path: &str) -> String {
    format!("sha256:{}", Sha256Hash::of(std::fs::read(w.path(path)).unwrap()))
}

fn allowlist(items: &[&str]) -> String {
    format!("[addons]\npolicy = 'allowlist'\nallowlist = {items:?}\n")
}
