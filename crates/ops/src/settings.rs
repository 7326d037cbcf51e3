//! Reads and changes settings. `stockade_policy::settings` says which change loosens which.

use serde_json::Value;
use stockade_diagnostics::text;
use stockade_policy::config::Config;
use stockade_policy::rules::Rules;
use stockade_policy::settings::{self, Setting};
use stockade_store::audit::ChangeEvent;
use stockade_store::{ConfigEdit, Error as StoreError};

use crate::context::Ops;
use crate::error::Error;
use crate::plan::{Committing, Consent, Done, Plan};
use crate::wording::unquoted;

/// Every setting, as it is in force.
pub fn list(ops: &Ops) -> Result<Vec<Setting>, Error> {
    Ok(settings::all(&settings::in_force(&ops.rules()?)))
}

/// One setting, as it is in force.
pub fn get(ops: &Ops, key: &str) -> Result<Setting, Error> {
    find(&settings::in_force(&ops.rules()?), key)
}

pub struct ChangeSetting {
    previous: Setting,
    next: settings::Value,
    /// The new value in the user's own spelling, which is what the file gets.
    typed: Value,
    loosens: bool,
    policy_value: Option<Value>,
}

pub struct SettingChanged {
    pub value: Value,
    /// The value that stays in force, where a policy overrides the new one.
    pub policy_value: Option<Value>,
}

impl ChangeSetting {
    pub fn plan(ops: &Ops, key: &str, typed: &str) -> Result<Self, Error> {
        let rules = ops.rules()?;
        let (key, part) = split_part_of_labels(key);
        let previous = find(&rules.config, key)?;
        let mut typed = previous.value.parse_replacement(typed);
        if let (Some(part), settings::Value::Labels(labels)) = (part, &previous.value) {
            typed = labels.with_part(part, typed);
        }
        // The write lock must not be held over a question, so this edit is only looked at.
        let edited = apply(&mut ops.store().lock()?.edit_config()?, &previous, &typed)?;
        let next = find(&edited, key)?.value;
        let loosens = previous.is_loosened_by(&next, &rules.config);

        let config_in_force = settings::in_force(&Rules { config: edited, ..rules });
        let in_force = find(&config_in_force, key)?.value;
        let policy_value = (in_force != next).then(|| in_force.to_json());
        // A policy's list adds to the user's, so the user may still drop what only they have listed.
        let drops_own_item = matches!(next, settings::Value::Globs(_))
            && previous.is_loosened_by(&in_force, &config_in_force);
        if loosens
            && !drops_own_item
            && let Some(held) = &policy_value
        {
            return Err(Error::HeldByPolicy { key: key.to_owned(), held: unquoted(held) });
        }
        Ok(Self { previous, next, typed, loosens, policy_value })
    }

    /// The setting as it is now.
    pub fn previous(&self) -> &Setting {
        &self.previous
    }

    pub fn next(&self) -> &settings::Value {
        &self.next
    }

    /// Whether the consent that was given still fits, now that the config is `current`.
    fn is_still_approved(&self, current: &Config) -> Result<bool, Error> {
        let setting = find(current, &self.previous.key())?;
        if self.loosens {
            Ok(setting.value == self.previous.value)
        } else {
            Ok(!setting.is_loosened_by(&self.next, current))
        }
    }
}

impl Plan for ChangeSetting {
    type Outcome = SettingChanged;

    fn consent(&self) -> Consent {
        if !self.loosens {
            return Consent::NotNeeded;
        }
        let key = self.previous.key();
        let value = unquoted(&self.next.to_json());
        Consent::Widening(format!("This loosens a safeguard. Set {key} to {value}?"))
    }

    fn perform(self, ops: &Ops, _: Committing) -> Result<Done<SettingChanged>, Error> {
        let key = self.previous.key();
        let store = ops.store().lock()?;
        let mut edit = store.edit_config()?;
        let current = edit.check()?;
        let edited = apply(&mut edit, &self.previous, &self.typed)?;
        if !self.is_still_approved(&current)? || find(&edited, &key)?.value != self.next {
            return Err(Error::SettingChangedMeanwhile(key));
        }
        edit.save()?;

        let value = self.next.to_json();
        let logged = match self.next {
            // A pattern may spell out a secret.
            settings::Value::Patterns(_) => Value::Null,
            _ => value.clone(),
        };
        let event = ChangeEvent::SettingChanged { key, value: logged };
        Ok(Done::logged(SettingChanged { value, policy_value: self.policy_value }, [event]))
    }
}

/// Splits a key such as `gateway.servers.NAME.labels.private` after `labels`.
fn split_part_of_labels(key: &str) -> (&str, Option<&str>) {
    let after_name = key.strip_prefix(settings::ENTRY_PREFIX).and_then(|rest| rest.split_once('.'));
    match after_name.and_then(|(_, name)| name.strip_prefix("labels.")) {
        Some(part) => (&key[..key.len() - part.len() - 1], Some(part)),
        None => (key, None),
    }
}

fn find(config: &Config, key: &str) -> Result<Setting, Error> {
    settings::find(config, key).ok_or_else(|| {
        let keys: Vec<_> = settings::all(config).iter().map(Setting::key).collect();
        let closest = text::closest(key, keys.iter().map(String::as_str));
        Error::NoSetting { key: key.to_owned(), closest: closest.map(str::to_owned) }
    })
}

/// Puts the value in the edit, and returns the config that would result.
fn apply(edit: &mut ConfigEdit<'_>, setting: &Setting, value: &Value) -> Result<Config, Error> {
    match setting.addon() {
        Some(addon) => edit.set_in_server(addon, setting.name, value),
        None => edit.set(&setting.table, setting.name, value),
    }
    let edited = edit.check().map_err(|error| match error {
        // The mistake is in the typed value, so the message does not name the file.
        StoreError::Invalid { problem, .. } => Error::Invalid(*problem),
        other => other.into(),
    })?;
    // A mistake inside an entry does not fail the config as a whole.
    if let Some(entry) = setting.addon().and_then(|addon| edited.entry(addon))
        && let Err(mistake) = &entry.server
    {
        return Err(mistake.clone().into());
    }
    Ok(edited)
}
