//! The names of addons, plugins, oracles, marketplaces and packs. Each is safe in a path.

use std::borrow::Borrow;
use std::fmt;
use std::ops::Deref;
use std::path::Path;
use std::str::FromStr;

use stockade_diagnostics::text;
use stockade_document::{Problem, stored_as_text};

/// The prefix of the gateway's own tools for locked files.
const RESERVED_NAME: &str = "locked";
const MAX_NAME_LENGTH: usize = 64;
const MAX_ORACLE_NAME_LENGTH: usize = 100;
const MAX_MARKETPLACE_NAME_LENGTH: usize = 40;
/// npm's limit for a package's name.
const MAX_WORD_LENGTH: usize = 214;

/// Defines a string type whose only constructor is `FromStr`, which applies `$check`.
macro_rules! checked_name {
    ($(#[$doc:meta])* $name:ident, $check:ident) => {
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(String);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl FromStr for $name {
            type Err = Problem;

            fn from_str(text: &str) -> Result<Self, Problem> {
                $check(text)?;
                Ok(Self(text.to_owned()))
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }

        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl Borrow<str> for $name {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        impl AsRef<str> for $name {
            fn as_ref(&self) -> &str {
                &self.0
            }
        }

        impl AsRef<Path> for $name {
            fn as_ref(&self) -> &Path {
                self.0.as_ref()
            }
        }

        impl PartialEq<$name> for &str {
            fn eq(&self, other: &$name) -> bool {
                *self == other.0
            }
        }

        impl PartialEq<$name> for String {
            fn eq(&self, other: &$name) -> bool {
                *self == other.0
            }
        }

        impl PartialEq<str> for $name {
            fn eq(&self, other: &str) -> bool {
                self.0 == other
            }
        }

        impl PartialEq<&str> for $name {
            fn eq(&self, other: &&str) -> bool {
                self.0 == *other
            }
        }

        impl PartialEq<String> for $name {
            fn eq(&self, other: &String) -> bool {
                self.0 == *other
            }
        }

        stored_as_text!($name);
    };
}

checked_name! {
    /// An addon's name, which is also its folders' name and its tools' prefix.
    AddonName, check_name
}

checked_name! {
    /// A plugin's name. Unlike an addon's, it may have capitals and `_`.
    PluginName, check_plugin_name
}

checked_name! {
    /// An oracle's name, such as `pdf.truncated`.
    OracleName, check_oracle_name
}

checked_name! {
    /// The name that the user gave a marketplace.
    MarketplaceName, check_marketplace_name
}

checked_name! {
    /// A pack's name, `@namespace/name`.
    PackName, check_pack_name
}

impl PluginName {
    /// Takes the name that a manifest declares. lean-ctx allows a plugin any name, so a name that
    /// cannot be a tool's prefix is turned into its slug.
    pub fn from_manifest(declared: &str) -> Result<Self, Problem> {
        declared.parse().or_else(|_| slug(declared).parse())
    }

    /// The form in which policies, revocations and clashes with addons know the name.
    pub fn slug(&self) -> AddonName {
        AddonName(slug(&self.0))
    }
}

fn is_slug(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|c| matches!(c, b'a'..=b'z' | b'0'..=b'9' | b'-'))
}

/// Checks an addon's name. The names of the console's sources and approvers follow the same rule.
pub fn check_name(name: &str) -> Result<(), Problem> {
    let reason = if !is_slug(name) {
        "a name has only a-z, 0-9 and `-`"
    } else if name.starts_with('-') || name.ends_with('-') {
        "it starts or ends with `-`"
    } else if name.len() > MAX_NAME_LENGTH {
        "it is longer than 64 characters"
    } else if name == RESERVED_NAME {
        "it is reserved"
    } else {
        return Ok(());
    };
    let nearest = slug(name);
    let hint = if nearest != name && check_name(&nearest).is_ok() {
        format!("try `{nearest}`")
    } else {
        "choose another, such as `my-server`".to_owned()
    };
    let shown = text::shorten(name, MAX_NAME_LENGTH);
    Err(Problem::new(format!("`{shown}` cannot be a name: {reason}")).with_hint(hint))
}

/// Accepts a name that differs from a valid addon's name only by capitals, and by `_` for `-`.
fn check_plugin_name(name: &str) -> Result<(), Problem> {
    let as_slug = slug(name);
    check_name(&as_slug)?;
    if name.to_ascii_lowercase().replace('_', "-") == as_slug {
        return Ok(());
    }
    let shown = text::shorten(name, MAX_NAME_LENGTH);
    Err(Problem::new(format!("`{shown}` cannot be a plugin's name"))
        .with_hint(format!("try `{as_slug}`")))
}

fn check_oracle_name(name: &str) -> Result<(), Problem> {
    let has_family = name.split_once('.').is_some_and(|(family, _)| !family.contains('-'));
    if has_family && name.split('.').all(is_slug) && name.len() <= MAX_ORACLE_NAME_LENGTH {
        return Ok(());
    }
    let shown = text::shorten(name, MAX_ORACLE_NAME_LENGTH);
    Err(Problem::new(format!("`{shown}` cannot be an oracle's name"))
        .with_hint("write a family, a dot and a question, in lower case: pdf.has-blank-page"))
}

fn check_marketplace_name(name: &str) -> Result<(), Problem> {
    let reason = if name == "official" || name == "dev" {
        "that name is Stockade's own"
    } else if !is_slug(name) || name.len() > MAX_MARKETPLACE_NAME_LENGTH || name.starts_with('-') {
        "a name is 1 to 40 of a-z, 0-9 and `-`"
    } else {
        return Ok(());
    };
    let shown = text::shorten(name, MAX_MARKETPLACE_NAME_LENGTH);
    Err(Problem::new(format!("`{shown}` cannot be a marketplace's name: {reason}"))
        .with_hint("choose another"))
}

fn check_pack_name(name: &str) -> Result<(), Problem> {
    match name.strip_prefix('@').and_then(|scoped| scoped.split_once('/')) {
        Some((namespace, pack)) if is_word(namespace) && is_word(pack) => Ok(()),
        _ => Err(Problem::new(format!("`{name}` is not a pack's name"))
            .with_hint("write it as `@namespace/name`")),
    }
}

/// Splits `@namespace/name[@VERSION]` into the name and the version.
pub fn split_pack(text: &str) -> Result<(PackName, Option<&str>), Problem> {
    let Some((name, version)) = text.rsplit_once('@').filter(|(name, _)| !name.is_empty()) else {
        return Ok((text.parse()?, None));
    };
    let name = name.parse()?;
    if semver::Version::parse(version).is_err() {
        return Err(Problem::new(format!("`{text}` does not end in a version such as 1.2.3")));
    }
    Ok((name, Some(version)))
}

/// Checks the name of a variable. A secret's name is also a variable's.
pub fn check_variable(name: &str) -> Result<(), Problem> {
    if !name.is_empty() && name.bytes().all(|c| c.is_ascii_alphanumeric() || c == b'_') {
        return Ok(());
    }
    // What follows an `=` may be a secret.
    let shown = name.split_inclusive('=').next().unwrap_or_default();
    Err(Problem::new(format!("`{shown}` is not a variable's name"))
        .with_hint("a name has only letters, digits and `_`"))
}

/// Whether the text is safe as one part of a path or of a URL.
pub fn is_word(text: &str) -> bool {
    text.len() <= MAX_WORD_LENGTH
        && text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

/// Turns any text into the nearest name of a-z, 0-9 and `-`. The result may be empty.
pub fn slug(text: &str) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut slug = words.collect::<Vec<_>>().join("-").to_ascii_lowercase();
    slug.truncate(MAX_NAME_LENGTH);
    slug.trim_end_matches('-').to_owned()
}
