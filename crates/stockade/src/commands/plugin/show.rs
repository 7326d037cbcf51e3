//! A plugin's consent screen, `plugin info` and `plugin list`.

use serde_json::{Value, json};
use stockade_diagnostics::{explain, text};
use stockade_install::plugins::{self, Proposal};
use stockade_launch::{PluginLaunch, Preview, UserContext};
use stockade_manifest::plugin::{Command, PluginManifest};
use stockade_permissions::PluginPermission;
use stockade_policy::rules::Rules;
use stockade_redact::Redactor;
use stockade_store::FoundPlugin;

use crate::args::Format;
use crate::consent::{print_findings, print_report};
use crate::failure::{DONE, Failure, Outcome};
use crate::ui::{self, Cell, Stream, Table, Tone};

pub(super) fn screen(
    manifest: &PluginManifest,
    preview: &Preview,
    facts: &[(&str, String)],
    stream: Stream,
) {
    let line = |command: &Command| {
        let line = text::command_line(command.words.iter().map(String::as_str));
        format!("{} (up to {} ms)", Redactor::default().text(&line), command.timeout_ms)
    };
    stream.heading(&format!("{} {} (plugin)", manifest.name, text::shorten(&manifest.version, 60)));
    let mut table = Table::indented();
    table.field("about", [text::shorten(&manifest.description, 300)]);
    table.field("author", [text::shorten(&manifest.author, 300)]);
    facts.iter().for_each(|(label, fact)| table.field(label, [fact]));
    table.field(
        "tools",
        manifest.tools.iter().map(|tool| format!("{}: {}", tool.name, line(&tool.command))),
    );
    let hooks = manifest.hooks.iter().flat_map(|(hook, spec)| {
        let only = Some(spec.matcher.text())
            .filter(|text| !text.is_empty())
            .map(|text| format!("; only {text}"));
        let effect =
            Tone::Warning.cell(format!("  {}{}", hook.describe(), only.unwrap_or_default()));
        [format!("{}: {}", hook.label(), line(&spec.command)).into(), effect]
    });
    table.field("hooks", hooks);
    table.field("permissions", [permissions(manifest)]);
    if preview.enforcement.sandboxed {
        let if_may = |permission, with: &str, without: &str| -> [Cell; 1] {
            [if manifest.declared_permissions.contains(&permission) {
                Tone::Warning.cell(with)
            } else {
                without.into()
            }]
        };
        table.field("reads", ["the whole disk, except the guarded paths"]);
        table.field(
            "writes",
            if_may(
                PluginPermission::FsWrite,
                "the whole disk, except the guarded paths",
                "its own folder and a private TMPDIR",
            ),
        );
        table.field(
            "network",
            if_may(
                PluginPermission::Network,
                "any address, localhost and the LAN included",
                "none",
            ),
        );
    } else {
        table.field(
            "access",
            [Tone::Bad.cell("NOT SANDBOXED: it gets your files and the network, as you do")],
        );
    }
    table.field("approval", ["covers plugin.toml alone: a plugin can change its own scripts"]);
    table.print(stream);
    print_report(&preview.enforcement, stream);
    print_findings(&preview.findings, stream);
}

fn permissions(manifest: &PluginManifest) -> String {
    let labels: Vec<_> =
        manifest.declared_permissions.iter().map(|permission| permission.label()).collect();
    if labels.is_empty() { "none".to_owned() } else { labels.join(", ") }
}

/// A word for its state, and why it does not run, if it does not.
pub(in crate::commands) fn status(
    user: &UserContext,
    rules: &Rules,
    found: &FoundPlugin,
) -> (&'static str, Option<String>) {
    match found.approved() {
        _ if found.is_disabled() => ("disabled", None),
        Err(why) => {
            (if found.plugin.is_err() { "invalid" } else { "unapproved" }, Some(why.to_string()))
        }
        Ok(plugin) => match (PluginLaunch { user, rules, plugin }).admit() {
            Ok(()) => ("enabled", None),
            Err(why) => ("withheld", Some(explain(&why))),
        },
    }
}

pub(super) fn list(user: &UserContext, format: Format) -> Outcome {
    let (rules, all) = (user.store.rules()?, user.store.plugins()?);
    let (mut table, mut rows) =
        (Table::with_header(&["NAME", "VERSION", "STATUS", "PERMISSIONS"]), Vec::new());
    for found in &all {
        let ((status, why), manifest) = (
            status(user, &rules, found),
            found.plugin.as_ref().ok().map(|plugin| &plugin.manifest),
        );
        let mut row =
            manifest.map_or_else(|| json!({ "name": found.name }), |manifest| json!(manifest));
        (row["status"], row["enabled"], row["error"]) =
            (status.into(), (status == "enabled").into(), json!(why));
        rows.push(row);
        let tone = if why.is_some() { Tone::Bad } else { Tone::Plain };
        let (version, last) = (
            manifest.map_or("", |m| &m.version),
            why.or(manifest.map(permissions)).unwrap_or_default(),
        );
        table.row([
            (&found.name).into(),
            text::shorten(version, 24).into(),
            tone.cell(status),
            last.into(),
        ]);
    }
    match all.is_empty() {
        _ if format.json => {
            ui::json(&json!({ "confined": rules.confines_plugins(), "plugins": Value::from(rows) }))
        }
        true => ui::say("No plugin is installed."),
        false => table.print(Stream::Out),
    }
    if !rules.confines_plugins() {
        ui::warn("`plugins.confine` is off, so permissions are only declared");
    }
    DONE
}

pub(super) fn info(user: &UserContext, named: &str, format: Format) -> Outcome {
    let rules = &user.store.rules()?;
    let (path, (status, why)) =
        match plugins::find(user, named).ok().filter(|_| !named.contains('/')) {
            Some(found) => (found.entry.clone(), status(user, rules, &found)),
            None if user.directory.join(named).exists() || named.contains('/') => {
                (named.into(), ("not installed", None))
            }
            None => return plugins::find(user, named).map_err(Failure::from).and(DONE),
        };
    let Proposal { plugin, preview, .. } = Proposal::of(user, rules, &path)?;
    if format.json {
        let mut report = json!(plugin.manifest);
        (report["status"], report["error"], report["folder"]) =
            (status.into(), json!(why), plugin.folder.to_string_lossy().into());
        (report["enforcement"], report["findings"]) =
            (json!(preview.enforcement), json!(preview.findings));
        ui::json(&report);
    } else {
        let facts = [
            ("status", why.unwrap_or_else(|| status.to_owned())),
            ("folder", user.abbreviate(&plugin.folder)),
        ];
        screen(&plugin.manifest, &preview, &facts, Stream::Out);
    }
    DONE
}
