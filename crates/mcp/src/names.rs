//! The names that tools have behind the gateway. Clients store them, so they must never change.

use sha2::{Digest, Sha256};

pub const SEPARATOR: &str = "__";
/// Leaves room for a client's `mcp__stockade__` within the 64 that model APIs allow.
pub const MAX_ALIAS_LENGTH: usize = 48;
const MAX_OWNER_LENGTH: usize = 24;
const AFTER_SHORTENED: &str = "-__";

/// `owner__tool` where that is a portable name, and otherwise the nearest one that ends in a hash.
/// An owner has no `__` and does not end in `-` or `_`, so no two owners can claim one alias.
pub fn alias(owner: &str, tool: &str) -> String {
    let plain = format!("{owner}{SEPARATOR}{tool}");
    let portable = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    if plain.len() <= MAX_ALIAS_LENGTH && plain.chars().all(portable) {
        return plain;
    }
    let hash: String =
        Sha256::digest(&plain)[..4].iter().map(|byte| format!("{byte:02x}")).collect();
    let prefix = match shortened(owner) {
        Some(start) => format!("{start}{AFTER_SHORTENED}"),
        None => format!("{owner}{SEPARATOR}"),
    };
    let readable = prefix + &tool.replace(|c| !portable(c), "_");
    let kept: String = readable.chars().take(MAX_ALIAS_LENGTH - hash.len() - 1).collect();
    format!("{kept}_{hash}")
}

/// Whether `name` could be an alias of one of this owner's tools.
pub fn may_belong_to(owner: &str, name: &str) -> bool {
    // Each call asks this of every addon, and most differ in the place of the separator.
    let follows = |start: &str, next| {
        name.get(start.len()..).is_some_and(|rest| rest.starts_with(next))
            && name.starts_with(start)
    };
    follows(owner, SEPARATOR)
        || shortened(owner).is_some_and(|start| follows(start, AFTER_SHORTENED))
}

/// The start of an owner's name, if the whole is too long for a hashed alias.
fn shortened(owner: &str) -> Option<&str> {
    if owner.len() > MAX_OWNER_LENGTH { owner.get(..MAX_OWNER_LENGTH - 1) } else { None }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn aliases_are_portable_distinct_and_fixed() {
        assert_eq!(alias("fs", "read_file"), "fs__read_file");
        assert_eq!(alias("fs", "read.file"), "fs__read_file_3d6b9878");
        assert_eq!(alias("fs", "read file"), "fs__read_file_91ec678f");
        let owner = "o".repeat(64);
        let long = alias(&owner, &"é".repeat(100));
        assert_eq!(long.len(), MAX_ALIAS_LENGTH);
        assert!(may_belong_to(&owner, &long) && !may_belong_to("o", &long));
    }
}
