//! `stockade plugin hooks` and `fire`

use serde_json::{Value, json};
use stockade_manifest::plugin::Hook;
use stockade_ops::plugins::{self, Firing, HookResult, HookUsers, Step};
use stockade_ops::{Error, Ops, commit_unasked};

use crate::args::Format;
use crate::failure::{DONE, Failure, Outcome, passed};
use crate::ui::{self, Stream, Table, Tone};

pub(super) fn hooks(ops: &Ops, format: Format) -> Outcome {
    let hooks = plugins::hooks(ops)?;
    if format.json {
        ui::json(&json!({ "hooks": hooks.iter().map(hook_json).collect::<Value>() }));
        return DONE;
    }
    let mut table = Table::with_header(&["HOOK", "PLUGINS", ""]);
    for HookUsers { hook, plugins } in hooks {
        let description = Tone::Quiet.cell(hook.describe());
        table.row([hook.label().into(), plugins.join(", ").into(), description]);
    }
    table.print(Stream::Out);
    DONE
}

fn hook_json(HookUsers { hook, plugins }: &HookUsers) -> Value {
    json!({ "hook": hook, "description": hook.describe(), "plugins": plugins })
}

pub(super) fn fire(ops: &Ops, hook: &str, fields: &str, format: Format) -> Outcome {
    let hook = Hook::parse(hook).map_err(Error::BadArgument)?;
    let fields = serde_json::from_str(fields).map_err(|error| {
        let hint = r#"write them as '{"path": "a.txt"}'"#;
        Failure::usage(format!("the fields are not a JSON object: {error}"), hint)
    })?;

    let firing = Firing::prepare(ops, hook, fields)?;
    let mut results = Vec::new();
    for step in firing.steps(ops) {
        match step {
            Step::Blocked(result) => {
                print_result(&result);
                results.push(result);
            }
            Step::Skipped { plugin, reason } => {
                ui::warn(&format!("plugin `{plugin}` does not run: {reason}"));
            }
            Step::Run(plan) => {
                let result = commit_unasked(ops, plan)?;
                if !format.json {
                    print_result(&result);
                }
                results.push(result);
            }
        }
    }
    if format.json {
        ui::json(&json!({ "hook": hook, "results": results }));
    } else if results.is_empty() {
        ui::status(&format!("No plugin ran for {}.", hook.label()));
    }
    passed(results.iter().all(|result| result.success))
}

fn print_result(result: &HookResult) {
    let output = result.output.trim_end();
    if !output.is_empty() {
        ui::say(output);
    }
    ui::status(&format!("{}: {}", result.plugin_name, result.error.as_deref().unwrap_or("ok")));
}
