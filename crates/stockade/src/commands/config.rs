//! `stockade config get` and `set`

use serde_json::Value;
use stockade_ops::settings::{self, ChangeSetting};
use stockade_ops::{Ops, unquoted};

use super::addon::name::resolve_in_key;
use crate::args::admin::Config;
use crate::args::{Consent, Format};
use crate::failure::{DONE, Outcome};
use crate::ui::{self, Stream, Table};

pub(super) fn run(ops: &Ops, command: Config) -> Outcome {
    match command {
        Config::Get { key: Some(key), format } => get(ops, &resolve_in_key(ops, &key), format),
        Config::Get { key: None, format } => list(ops, format),
        Config::Set { key, value, consent } => {
            set(ops, &resolve_in_key(ops, &key), &value, consent)
        }
    }
}

fn get(ops: &Ops, key: &str, format: Format) -> Outcome {
    let value = settings::get(ops, key)?.value.to_json();
    if format.json {
        ui::json(&value);
    } else {
        ui::say(&unquoted(&value));
    }
    DONE
}

fn list(ops: &Ops, format: Format) -> Outcome {
    let all = settings::list(ops)?;
    let values = all.iter().map(|setting| (setting.key(), setting.value.to_json()));
    if format.json {
        ui::json(&values.collect::<Value>());
        return DONE;
    }
    let mut table = Table::default();
    for (key, value) in values {
        table.row([key.into(), unquoted(&value).into()]);
    }
    table.print(Stream::Out);
    DONE
}

fn set(ops: &Ops, key: &str, typed: &str, consent: Consent) -> Outcome {
    let plan = ChangeSetting::plan(ops, key, typed)?;
    let key = plan.previous().key();
    let changed = ui::approve_and_commit(ops, plan, consent)?;
    ui::say(&format!("{key} = {}", changed.value));
    if let Some(held) = changed.policy_value {
        ui::warn(&format!("a policy holds it at {}", unquoted(&held)));
    }
    DONE
}
