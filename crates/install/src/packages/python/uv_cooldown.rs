//! Keeps uv's own cooldowns from undercutting `addons.min_release_age`.

use jiff::Timestamp;
use serde_json::Value;

use super::uv_config::text_of;
use crate::Error;
use crate::packages::cooldown;
use crate::packages::runner_context::Setting;

/// The newest time of release that the policy allows. `None` if it allows any.
pub(super) struct PolicyCooldown(pub(super) Option<Timestamp>);

impl PolicyCooldown {
    /// Returns the stricter of this and `limit`, which is from `setting`.
    pub(super) fn stricter(&self, setting: &Setting, limit: &str) -> Result<String, Error> {
        match self.0 {
            Some(cutoff) => cooldown::stricter(limit, cutoff).ok_or_else(|| setting.unsupported()),
            None => Ok(limit.to_owned()),
        }
    }

    /// Tightens each limit that a package or an index has of its own, anywhere in a key's value.
    pub(super) fn tighten_exceptions(
        &self,
        setting: &Setting,
        value: &mut Value,
    ) -> Result<(), Error> {
        let is_limit = setting.key.starts_with("exclude-newer");
        match value {
            Value::Array(items) => {
                for item in items {
                    self.tighten_exceptions(setting, item)?;
                }
            }
            Value::Object(table) => {
                for (key, inner) in table {
                    // The keys in a table of limits are the names of packages.
                    let key = if is_limit { &setting.key } else { key };
                    self.tighten_exceptions(
                        &Setting { key: key.clone(), ..setting.clone() },
                        inner,
                    )?;
                }
            }
            _ if is_limit && self.0.is_some() => {
                *value = self.stricter(setting, &text_of(value))?.into()
            }
            _ => {}
        }
        Ok(())
    }
}
