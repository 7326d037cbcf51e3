//! `stockade doctor`

use serde::Serialize;
use serde_json::json;
use stockade_clients::{ConfigFile, Found};
use stockade_diagnostics::explain;
use stockade_install::{Integrity, Verification};
use stockade_launch::{Launch, Report, Support, UserContext, program};
use stockade_manifest::transport::{LocalCommand, Transport};
use stockade_permissions::Capabilities;
use stockade_policy::rules::Rules;
use stockade_policy::server::ServerEntry;
use stockade_types::ByteSize;

use crate::args::Format;
use crate::canary;
use crate::consent::print_report;
use crate::failure::{Failure, Outcome, passed};
use crate::ui::{self, Stream, Table, Tone};

#[derive(Serialize)]
struct Check {
    subject: String,
    status: Status,
    detail: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Status {
    Ok,
    Warning,
    Failed,
}

impl Status {
    fn of(self, subject: impl Into<String>, detail: impl Into<String>) -> Check {
        Check { subject: subject.into(), status: self, detail: detail.into() }
    }
}

pub(super) fn run(format: Format) -> Outcome {
    let user = &UserContext::detect()?;
    let support = Support::probe(user.landlock_abi_at_most);
    let enforcement = controls(user)?;
    let canary = support.missing().is_none().then(|| canary::run(user));
    let (attempts, mut checks) = match canary {
        Some(Ok(results)) => (Some(results), Vec::new()),
        Some(Err(failure)) => (None, vec![Status::Failed.of("canary", failure.message())]),
        None => (None, vec![Status::Failed.of("canary", "not run, since nothing can be confined")]),
    };
    checks.extend(set_up(user));
    let is_well = attempts.as_ref().is_some_and(canary::Results::all_held)
        && checks.iter().all(|check| check.status != Status::Failed);
    if format.json {
        ui::json(&json!({
            "ok": is_well,
            "kernel": support,
            "enforcement": enforcement,
            "attempts": attempts,
            "checks": checks,
        }));
        return passed(is_well);
    }

    print_report(&enforcement, Stream::Out);
    if let Some(attempts) = attempts {
        ui::say("");
        attempts.print();
    }
    ui::say("");
    Stream::Out.heading("Set-up");
    let mut table = Table::indented();
    for Check { subject, status, detail } in checks {
        let status = match status {
            Status::Ok => Tone::Good.cell("ok"),
            Status::Warning => Tone::Warning.cell("warning"),
            Status::Failed => Tone::Bad.cell("failed"),
        };
        table.row([subject.into(), status, detail.into()]);
    }
    table.print(Stream::Out);
    passed(is_well)
}

/// The report for an addon that asks for every control.
fn controls(user: &UserContext) -> Result<Report, Failure> {
    let mut rules = Rules::default();
    rules.config.addons.enforce_capabilities = false;
    let capabilities = Capabilities::default().with_memory_limit(ByteSize(1 << 30));
    let transport = Transport::Stdio(LocalCommand::new("doctor"));
    let server = ServerEntry::new("doctor".parse()?, transport, Some(capabilities));
    let mut report = Launch::addon(user, &rules, &server).before_download().preview()?.enforcement;
    for line in
        report.controls.iter_mut().filter(|line| line.control == stockade_launch::Control::Memory)
    {
        line.detail = "`limits.memory`, for each process".to_owned();
    }
    Ok(report)
}

fn set_up(user: &UserContext) -> Vec<Check> {
    let mut checks = Vec::new();
    for (tool, needed_for) in [("npm", "npm:"), ("python3", "pypi:")] {
        checks.push(match program::on_path(user, tool) {
            Ok(path) => Status::Ok.of(tool, user.abbreviate(&path)),
            Err(_) => {
                Status::Warning.of(tool, format!("not found; needed for {needed_for} sources"))
            }
        });
    }
    checks.extend(clients(user));
    checks.extend(integrity(user));
    checks
        .extend(user.store.usage().err().map(|error| Status::Failed.of("usage", explain(&error))));
    let rules = match user.store.rules() {
        Ok(rules) => rules,
        Err(error) => {
            checks.push(Status::Failed.of("config", explain(&error)));
            return checks;
        }
    };
    let (gateway, path) = (&rules.config.gateway, user.store.config_file());
    checks.push(match gateway.enabled || gateway.entries.is_empty() {
        true => Status::Ok.of("config", user.abbreviate(&path)),
        false => Status::Warning.of("config", "`gateway.enabled` is off, so no addon is served"),
    });
    checks.extend(organisation(user, &rules));
    checks.extend(plugins(user, &rules));
    for entry in &gateway.entries {
        let subject = format!("addon {}", entry.name);
        checks.push(match &entry.server {
            Ok(server) => addon(user, &rules, server, subject),
            Err(mistake) => Status::Failed.of(subject, mistake.in_file(path.display())),
        });
    }
    checks
}

fn clients(user: &UserContext) -> Vec<Check> {
    let config = user.store.config();
    let check = |file: ConfigFile| {
        let (subject, path) =
            (format!("client {}", file.client.name()), user.abbreviate(&file.path));
        let found = match file.servers() {
            Ok(found) => found,
            Err(error) => return Some(Status::Warning.of(subject, explain(&error))),
        };
        let is_gone = |addon: &&str| config.as_ref().is_ok_and(|own| own.entry(addon).is_none());
        let dead = Vec::from_iter(found.iter().filter_map(Found::addon).filter(is_gone));
        let outside = found.iter().filter(|found| !found.runs_stockade() && !found.is_disabled());
        match Vec::from_iter(outside.map(|found| found.name.as_str())).join(", ") {
            _ if found.is_empty() => None,
            _ if !dead.is_empty() => Some(Status::Warning.of(
                subject,
                format!("{path} serves addons that are not installed: {}", dead.join(", ")),
            )),
            none if none.is_empty() => Some(Status::Ok.of(subject, path)),
            names => {
                Some(Status::Warning.of(
                    subject,
                    format!("outside Stockade: {names} (see `stockade import {path}`)"),
                ))
            }
        }
    };
    ConfigFile::all(user, None).into_iter().filter_map(check).collect()
}

fn plugins(user: &UserContext, rules: &Rules) -> Vec<Check> {
    let check = |found| match (
        super::plugin::show::status(user, rules, &found),
        format!("plugin {}", found.name),
    ) {
        ((_, Some(why)), subject) => Status::Warning.of(subject, why),
        (("enabled", _), subject) if !rules.confines_plugins() => {
            Status::Warning.of(subject, "NOT SANDBOXED: `plugins.confine` is off")
        }
        ((status, _), subject) => Status::Ok.of(subject, status),
    };
    match user.store.plugins() {
        Ok(all) => all.into_iter().map(check).collect(),
        Err(error) => vec![Status::Failed.of("plugins", explain(&error))],
    }
}

fn integrity(user: &UserContext) -> Vec<Check> {
    let drifted = |result: Verification| {
        let detail = format!("DRIFT; `stockade addon verify {}` says what changed", result.name);
        (result.status == Integrity::Drift)
            .then(|| Status::Failed.of(format!("addon {}", result.name), detail))
    };
    match stockade_install::verify(user, None) {
        Ok(results) => results.into_iter().filter_map(drifted).collect(),
        Err(error) => vec![Status::Failed.of("integrity", explain(&error))],
    }
}

fn organisation(user: &UserContext, rules: &Rules) -> Vec<Check> {
    let mut checks: Vec<_> =
        rules.org_policies.iter().map(|floor| Status::Ok.of("policy", &floor.owner)).collect();
    let sync = "run `stockade policy org sync`";
    checks.extend(match &rules.feed {
        Some(feed) if super::org::is_stale(feed) => {
            Some(Status::Failed.of("feed", format!("stale; {sync}")))
        }
        Some(feed) => Some(Status::Ok.of("feed", &feed.org)),
        None if rules.org_policies.iter().any(|floor| floor.feed.is_some()) => {
            Some(Status::Failed.of("feed", format!("never fetched; {sync}")))
        }
        None => None,
    });
    checks.extend(match user.store.registry(rules) {
        Ok((_, warning)) => warning.map(|warning| Status::Warning.of("registry", warning)),
        Err(error) => Some(Status::Failed.of("registry", explain(&error))),
    });
    checks
}

/// Runs a launch's checks, and starts nothing.
fn addon(user: &UserContext, rules: &Rules, server: &ServerEntry, subject: String) -> Check {
    if !server.enabled {
        return Status::Ok.of(subject, "disabled");
    }
    let launch = Launch::addon(user, rules, server).with_throwaway_home();
    match launch.admit() {
        // The rules are doing their job.
        Err(refusal @ stockade_launch::Error::Refused(_)) => {
            return Status::Warning.of(subject, refusal.to_string());
        }
        _ if server.transport.is_remote() => return Status::Ok.of(subject, "remote"),
        _ => {}
    }
    match launch.clone().check().and_then(|_| launch.preview()) {
        Ok(preview) if preview.enforcement.sandboxed => Status::Ok.of(subject, "confined"),
        Ok(_) => Status::Warning
            .of(subject, "NOT SANDBOXED: give it [capabilities], or set `addons.sandbox`"),
        Err(error @ stockade_launch::Error::NoWorkspace { .. }) => {
            Status::Warning.of(subject, explain(&error))
        }
        Err(error) => Status::Failed.of(subject, explain(&error)),
    }
}
