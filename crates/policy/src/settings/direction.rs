//! The ways in which a setting can weaken a safeguard.

use super::value::Value;
use crate::addon_policy::Admission;
use crate::config::Config;

/// The change of a setting that weakens a safeguard, and so needs consent.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Higher,
    Lower,
    On,
    Off,
    /// The new value admits something that the previous value did not.
    MoreItems,
    /// As [`Self::MoreItems`], while `addons.policy` is `allowlist`. The setting has no effect
    /// under another policy, and a change of the policy is judged by itself.
    MoreItemsOnAllowlist,
    /// As [`Self::MoreItems`]. What may be written may be read, so a first list also loosens if it
    /// reaches beyond `addons.allowed_read`.
    MoreWritable,
    /// The new value lacks something that the previous value had.
    FewerItems,
    /// No value weakens a safeguard, for this reason.
    Neither(&'static str),
}

impl Direction {
    /// Whether going from `previous` to `next` is looser. `config` holds the other settings.
    pub(super) fn loosens(self, previous: &Value, next: &Value, config: &Config) -> bool {
        match self {
            Self::Higher | Self::On | Self::MoreItems => !next.is_within(previous),
            Self::Lower | Self::Off | Self::FewerItems => !previous.is_within(next),
            Self::MoreItemsOnAllowlist => {
                config.addons.policy == Admission::Allowlist && !next.is_within(previous)
            }
            Self::MoreWritable => {
                let caps = &config.addons.path_caps;
                let writable = caps.allowed_write.clone().or_else(|| caps.allowed_read.clone());
                !next.is_within(&Value::Trees(writable))
            }
            Self::Neither(_) => false,
        }
    }
}
