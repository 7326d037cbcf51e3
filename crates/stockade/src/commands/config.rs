//! `stockade config get` and `set`

use serde_json::{Value, json};
use stockade_diagnostics::text;
use stockade_document::Document;
use stockade_launch::UserContext;
use stockade_policy::addon_policy::Admission;
use stockade_policy::config::Config;
use stockade_policy::rules::Rules;

use crate::args::{Consent, Format, admin};
use crate::failure::{DONE, Failure, Outcome};
use crate::ui::{self, Stream, Table};
use crate::{audit, consent};

const SERVERS: &str = "gateway.servers.";

pub(super) fn run(command: admin::Config) -> Outcome {
    let user = &UserContext::detect()?;
    match command {
        admin::Config::Get { key, format } => get(user, key.as_deref(), format),
        admin::Config::Set { key, value, consent } => set(user, &key, &value, consent),
    }
}

/// Every key with its value. An entry's wiring and grants are left out: `addon add` changes those.
fn settings(config: &Config) -> Vec<(String, Value)> {
    let mut sections = json!(config);
    sections["addons"]["allowed_hosts"] = json!(config.addons.allowed_hosts);
    for server in config.servers() {
        let deadlines = config.gateway.deadlines(server);
        sections[format!("{SERVERS}{}", server.name)] = json!({
            "redact": server.redact,
            "explain": server.explain,
            "pin_tools": server.pin_tools,
            "tools.allow": server.tools.allow.as_ref().map_or(json!(["*"]), |globs| json!(globs)),
            "tools.deny": server.tools.deny,
            "start_timeout_secs": deadlines.start.as_secs(),
            "call_timeout_secs": deadlines.call.as_secs(),
            "idle_timeout_secs": deadlines.idle.as_secs(),
        });
    }
    let sections = sections.as_object().into_iter().flatten();
    let keys = sections.flat_map(|(section, keys)| {
        keys.as_object().into_iter().flatten().map(move |key| (section, key))
    });
    keys.map(|(section, (key, value))| (format!("{section}.{key}"), value.clone())).collect()
}

fn in_force(rules: &Rules) -> Config {
    let mut config = Config { addons: rules.addons(), ..rules.config.clone() };
    let floor =
        rules.org_policies.iter().map(|floor| &floor.addons).max_by_key(|floor| floor.policy);
    if let Some(floor) = floor.filter(|floor| {
        config.addons.policy == Admission::Open || floor.policy == Admission::Closed
    }) {
        config.addons.policy = floor.policy;
        config.addons.allowlist = Some(&floor.allowlist)
            .filter(|list| !list.is_empty())
            .unwrap_or(&config.addons.allowlist)
            .clone();
    }
    for cap in rules.org_policies.iter().filter_map(|floor| floor.addons.allowed_hosts.as_ref()) {
        let own = config.addons.allowed_hosts.get_or_insert_with(|| cap.clone());
        own.retain(|host| cap.iter().any(|allowed| allowed.covers(host)));
    }
    config.plugins.confine = rules.confines_plugins();
    config.secret_detection.enabled |= config.addons.require_redaction;
    for server in config.gateway.entries.iter_mut().filter_map(|entry| entry.server.as_mut().ok()) {
        server.redact |= config.addons.require_redaction;
    }
    config
}

fn lookup(config: &Config, key: &str) -> Result<Value, Failure> {
    let all = settings(config);
    let found = all.iter().find(|(known, _)| known == key).map(|(_, value)| value.clone());
    found.ok_or_else(|| {
        let hint = match text::closest(key, all.iter().map(|(known, _)| known.as_str())) {
            Some(known) => format!("did you mean `{known}`? `stockade config get` lists them all"),
            None => "`stockade config get` lists them".to_owned(),
        };
        Failure::new(format!("`{key}` is not a setting"), hint)
    })
}

fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn get(user: &UserContext, key: Option<&str>, format: Format) -> Outcome {
    let config = in_force(&user.store.rules()?);
    match key.map(|key| lookup(&config, key)).transpose()? {
        Some(value) if format.json => ui::json(&value),
        Some(value) => ui::say(&plain(&value)),
        None if format.json => ui::json(&settings(&config).into_iter().collect::<Value>()),
        None => {
            let mut table = Table::default();
            settings(&config)
                .iter()
                .for_each(|(key, value)| table.row([key.into(), plain(value).into()]));
            table.print(Stream::Out);
        }
    }
    DONE
}

fn set(user: &UserContext, key: &str, typed: &str, consent: Consent) -> Outcome {
    let rules = user.store.rules()?;
    let value = parse(typed, &lookup(&rules.config, key)?);
    // An addon's name has no dot, and a key in its entry may have one.
    let start = if key.starts_with(SERVERS) { SERVERS.len() } else { 0 };
    let (section, name) = key.split_at(start + key[start..].find('.').unwrap_or_default());
    let name = name.trim_start_matches('.');
    // The lock is not held over a prompt, so the edit is made once to look at and once to keep.
    let edit = |save: bool| -> Result<Config, Failure> {
        let store = user.store.lock()?;
        let mut config = store.edit_config()?;
        match section.strip_prefix(SERVERS) {
            Some(server) => config.set_in_server(server, name, &value),
            None => config.set(section, name, &value),
        }
        let edited = config.check().map_err(|error| match error {
            stockade_store::Error::Invalid { problem, .. } => Failure::from(*problem),
            other => other.into(),
        })?;
        if let Some(Err(mistake)) =
            section.strip_prefix(SERVERS).and_then(|server| Some(&edited.entry(server)?.server))
        {
            return Err(mistake.clone().into());
        }
        save.then(|| config.save()).transpose()?;
        Ok(edited)
    };
    let edited = edit(false)?;
    let wanted = lookup(&edited, key)?;
    let open = |config| Rules { config, ..rules.clone() };
    let loosens = allows_more(&edited, &rules.config);
    if loosens && lookup(&in_force(&open(edited.clone())), key)? != wanted {
        let message =
            format!("a policy holds `{key}` at {}", plain(&lookup(&in_force(&open(edited)), key)?));
        return Err(Failure::new(
            message,
            "you can only tighten that; see `stockade policy org status`",
        ));
    }
    if loosens {
        consent::confirm_widening(
            &rules,
            &format!("This loosens a safeguard. Set {key} to {}?", plain(&wanted)),
            consent,
        )?;
    }
    edit(true)?;
    // A pattern may be a secret spelt out.
    let logged = if key.ends_with("_patterns") { Value::Null } else { wanted.clone() };
    audit::record(user, "config", &json!({ "key": key, "value": logged }));
    ui::say(&format!("{key} = {wanted}"));
    let held = lookup(&in_force(&open(edited)), key)?;
    if held != wanted {
        ui::warn(&format!("a policy holds it at {}", plain(&held)));
    }
    DONE
}

/// Reads `typed` as the kind of value that `current` is. What does not fit is left as text, for
/// the config's own check to refuse.
fn parse(typed: &str, current: &Value) -> Value {
    let as_toml = || {
        let document = Document::toml(format!("value = {typed}").as_bytes()).ok()?;
        Some(document.value("value"))
    };
    match current {
        Value::Array(_) | Value::Null if !typed.trim_start().starts_with('[') => {
            typed.split(',').map(str::trim).filter(|item| !item.is_empty()).collect()
        }
        Value::String(_) => typed.trim_matches('"').into(),
        _ => as_toml().unwrap_or_else(|| typed.into()),
    }
}

fn allows_more(new: &Config, old: &Config) -> bool {
    let (new_rules, old_rules) = (&new.secret_detection, &old.secret_detection);
    let shows_more = |new: &stockade_policy::server::ServerEntry| {
        old.servers().filter(|old| old.name == new.name).any(|old| {
            old.redact && !new.redact
                || old.pin_tools && !new.pin_tools
                || new.tools.admits_more_than(&old.tools)
        })
    };
    // Turning the meter off gives an addon nothing.
    let addons = stockade_policy::addon_policy::AddonPolicy {
        metering: old.addons.metering,
        ..new.addons.clone()
    };
    addons.allows_more_than(&old.addons)
        || new.console.allows_more_than(&old.console)
        || old.plugins.confine && !new.plugins.confine
        || old_rules.enabled && !new_rules.enabled
        || !new_rules.custom_patterns.includes(&old_rules.custom_patterns)
        || !old_rules.exclude_patterns.includes(&new_rules.exclude_patterns)
        || new.servers().any(shows_more)
}
