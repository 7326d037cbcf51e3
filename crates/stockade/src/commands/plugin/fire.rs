//! `stockade plugin hooks` and `fire`

use std::sync::atomic::AtomicBool;

use serde_json::{Map, Value, json};
use stockade_launch::{PluginLaunch, Role, UserContext};
use stockade_manifest::plugin::Hook;
use stockade_store::FoundPlugin;

use super::show::status;
use crate::args::Format;
use crate::audit;
use crate::failure::{DONE, Failure, Outcome, passed};
use crate::ui::{self, Stream, Table, Tone};

fn has(found: &FoundPlugin, hook: Hook) -> bool {
    found.plugin.as_ref().is_ok_and(|plugin| plugin.manifest.hooks.contains_key(&hook))
}

pub(super) fn hooks(user: &UserContext, format: Format) -> Outcome {
    let (rules, mut all) = (user.store.rules()?, user.store.plugins()?);
    all.retain(|found| status(user, &rules, found).0 == "enabled");
    let (mut table, mut rows) = (Table::with_header(&["HOOK", "PLUGINS", ""]), Vec::new());
    for hook in Hook::ALL {
        let users: Vec<_> =
            all.iter().filter(|found| has(found, hook)).map(|found| found.name.as_str()).collect();
        table.row([
            hook.label().into(),
            users.join(", ").into(),
            Tone::Quiet.cell(hook.describe()),
        ]);
        rows.push(json!({ "hook": hook, "description": hook.describe(), "plugins": users }));
    }
    if format.json {
        ui::json(&json!({ "hooks": rows }))
    } else {
        table.print(Stream::Out)
    }
    DONE
}

pub(super) fn fire(user: &UserContext, hook: &str, fields: &str, format: Format) -> Outcome {
    let hook = Hook::parse(hook).map_err(|problem| Failure::from(problem).with_status(2))?;
    let not_object = |error| {
        Failure::usage(
            format!("the fields are not a JSON object: {error}"),
            r#"write them as '{"path": "a.txt"}'"#,
        )
    };
    let fields = Value::Object(serde_json::from_str::<Map<_, _>>(fields).map_err(not_object)?);
    let (rules, input) = (&user.store.rules()?, stockade_gateway::hook_payload(hook, &fields));
    let tool = fields["tool"]
        .as_str()
        .map(|tool| [tool, tool.split_once("__").map_or(tool, |(_, own)| own)]);

    let (mut results, mut all_passed) = (Vec::new(), true);
    let all = user.store.plugins()?;
    for found in all.iter().filter(|_| hook == Hook::PreToolCall) {
        let Some((matcher, why)) = found.broken_guard() else { continue };
        if tool.is_none_or(|names| matcher.matches_any(&names)) {
            let error = format!("the call is blocked, since its guard {why}");
            ui::status(&format!("{}: {error}", found.name));
            results.push(json!({ "plugin_name": found.name, "success": false, "output": "", "error": error, "duration_ms": 0 }));
            all_passed = false;
        }
    }
    for found in all.iter().filter(|found| has(found, hook)) {
        let (name, (state, why)) = (&found.name, status(user, rules, found));
        why.inspect(|why| ui::warn(&format!("plugin `{name}` does not run: {why}")));
        let Some(plugin) = found.approved().ok().filter(|_| state == "enabled") else { continue };
        if tool.is_some_and(|names| !plugin.manifest.hooks[&hook].matcher.matches_any(&names)) {
            continue;
        }
        let finished = PluginLaunch { user, rules, plugin }.run(
            &Role::Hook(hook),
            input.as_bytes(),
            &AtomicBool::new(false),
        );
        audit::record(
            user,
            "launch",
            &json!({ "addon": name, "kind": "plugin", "hook": hook, "enforcement": finished.report }),
        );
        let failure = finished.failure.as_ref().map(ToString::to_string);
        let stdout = finished.masked_stdout();
        all_passed &= failure.is_none();
        if !format.json {
            Some(stdout.trim_end())
                .filter(|printed| !printed.is_empty())
                .inspect(|printed| ui::say(printed));
            ui::status(&format!("{name}: {}", failure.as_deref().unwrap_or("ok")));
        }
        results.push(json!({
            "plugin_name": name,
            "success": finished.failure.is_none(),
            "output": stdout,
            "error": failure,
            "duration_ms": finished.took.as_millis() as u64,
        }));
    }
    if format.json {
        ui::json(&json!({ "hook": hook, "results": results }));
    } else if results.is_empty() {
        ui::status(&format!("No plugin ran for {}.", hook.label()));
    }
    passed(all_passed)
}
