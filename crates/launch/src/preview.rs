//! What a launch would be given, worked out without starting anything.

use std::path::{Path, PathBuf};

use serde::Serialize;
use stockade_manifest::risk::{self, Code, Finding};
use stockade_permissions::secret::SecretGrant;
use stockade_permissions::{Capabilities, Exec, Isolation, Network, Permissions};
use stockade_sandbox::{Access, Backend, Control, ControlReport, PathRule, Report, State, Support};
use stockade_types::template;

use crate::Error;
use crate::file_access::FileAccess;
use crate::guarded::GuardedPaths;
use crate::plan::Plan;
use crate::program::Program;

/// What editors and agents read from a project, or from home, and then execute.
const CLIENT_CONFIGS: &[&str] = &[
    ".mcp.json",
    ".claude",
    ".claude.json",
    ".cursor",
    ".vscode",
    ".zed",
    ".codex",
    ".gemini",
    ".devin",
    ".codeium",
    ".opencode",
    "opencode.json",
    "opencode.jsonc",
];
const CLIENT_FOLDERS: &[&str] = &["Claude", "Code", "zed", "devin", "opencode"];

#[derive(Debug, Clone, Serialize)]
pub struct Preview {
    #[serde(skip)]
    pub isolation: Isolation,
    /// For JSON reports: an addon's `isolation`, written as a `[capabilities]` table.
    pub capabilities: Option<Capabilities>,
    /// Readable without a grant: its code and its interpreter.
    pub own_files: Vec<String>,
    pub enforcement: Report,
    pub findings: Vec<Finding>,
}

/// The command need not be installed yet.
pub(crate) fn preview(plan: &Plan<'_>) -> Result<Preview, Error> {
    let support = Support { listener: Support::probe(None).listener, ..plan.support()? };
    let mut preview = Preview {
        isolation: plan.isolation.clone(),
        capabilities: plan.server().and_then(|server| plan.rules.addon_capabilities(server)),
        own_files: Vec::new(),
        enforcement: Report::new(None, support),
        findings: Vec::new(),
    };
    if let Some(permissions) = plan.isolation.permissions()
        && !plan.is_remote()
    {
        add_confinement(&mut preview, plan, permissions.clone(), support)?;
    }
    preview.enforcement.controls.extend(own_controls(plan, support));
    Ok(preview)
}

fn add_confinement(
    preview: &mut Preview,
    plan: &Plan<'_>,
    mut permissions: Permissions,
    support: Support,
) -> Result<(), Error> {
    let user = plan.user;
    let guarded_paths = plan.guarded_paths();
    if guarded_paths.workspace(&user.directory).is_err() {
        if permissions.write.iter().any(|path| path == template::WORKSPACE) {
            let message =
                "what it writes to a workspace's .git or client settings may later run unconfined";
            preview.findings.push(Code::WritesRunLater.because(message));
        }
        // The addon will be served in another folder, so this one says nothing about it.
        permissions.read.retain(|path| !template::uses_workspace(path));
        permissions.write.retain(|path| !template::uses_workspace(path));
    }
    let data = match plan.server() {
        Some(server) => user.store.addon_home(&server.name),
        None => plan.works_in.clone().unwrap_or_default(),
    };
    let program = plan.program(&data).ok();
    let files = plan.file_access(&guarded_paths, &permissions, program.as_ref(), &data)?;
    let confinement = plan.confinement(&guarded_paths, &permissions, &files);
    preview.enforcement = Report::new(Some(&confinement), support);
    preview.enforcement.notes.extend(notes(plan, &permissions, &files));
    preview.own_files = files.implied.iter().map(|own| user.abbreviate(&own.path)).collect();
    preview.findings.extend(findings(plan, &guarded_paths, &files, program.as_ref()));
    Ok(())
}

/// The risks that only the real paths show.
fn findings(
    plan: &Plan<'_>,
    guarded_paths: &GuardedPaths,
    files: &FileAccess<'_>,
    program: Option<&Program>,
) -> Vec<Finding> {
    let user = plan.user;
    // The folder that it works in is Stockade's choice, and no grant of the user's.
    let is_users_grant = |rule: &&PathRule| Some(&rule.path) != plan.works_in.as_ref();
    let granted: Vec<_> = files.granted.iter().filter(is_users_grant).collect();

    let mut named: Vec<_> = granted.iter().map(|rule| rule.path.clone()).collect();
    named.extend(files.absent.iter().cloned());
    for stored in plan.server().iter().flat_map(|server| &server.code) {
        let folder = user.expand_path(stored, Path::new("/"));
        if !guarded_paths.is_own(&folder) {
            named.push(folder);
        }
    }
    let mut findings = Vec::new();
    for path in named.iter().filter(|path| guarded_paths.is_guarded(path)) {
        findings.push(risk::guarded_path(&user.abbreviate(path)));
    }
    for rule in granted.iter().filter(|rule| rule.access == Access::Write) {
        if rule.path == Path::new("/") {
            findings.push(risk::whole_disk_write());
        } else if let Some((kind, path)) = runs_later(plan, rule, program) {
            let path = user.abbreviate(&path);
            let message = format!("what it writes to {kind} ({path}) may later run unconfined");
            findings.push(Code::WritesRunLater.because(message));
        }
    }
    risk::sort(&mut findings);
    findings
}

/// The first thing under a write grant whose content something else executes.
fn runs_later(
    plan: &Plan<'_>,
    grant: &PathRule,
    program: Option<&Program>,
) -> Option<(&'static str, PathBuf)> {
    let in_project = |name: &str| {
        let above = grant.path.ancestors().find(|folder| folder.ends_with(name));
        above.map_or_else(|| grant.path.join(name), Path::to_owned)
    };
    let in_home = CLIENT_FOLDERS.iter().map(|name| plan.user.home.join(".config").join(name));
    let configs = CLIENT_CONFIGS.iter().map(|name| in_project(name)).chain(in_home);
    let interpreter = program.and_then(|program| program.interpreter.clone());
    [("a repository's hooks and settings", in_project(".git"))]
        .into_iter()
        .chain(configs.map(|path| ("a client's config", path)))
        .chain(plan.user.search_path().into_iter().map(|path| ("a PATH folder", path)))
        .chain(interpreter.map(|path| ("an interpreter", path)))
        .chain(std::env::current_exe().map(|path| ("Stockade itself", path)))
        .find(|(_, path)| path.exists() && (grant.covers(path) || grant.path.starts_with(path)))
}

fn notes(plan: &Plan<'_>, permissions: &Permissions, files: &FileAccess<'_>) -> Vec<String> {
    let absent = files.absent.iter().map(|path| {
        format!("{} does not exist, and is granted only once it does", plan.user.abbreviate(path))
    });
    let mut notes: Vec<_> = absent.collect();
    if permissions.network == Network::Any && plan.has_bound_secret() {
        notes.push(
            "with a key kept outside, its network is TCP only and it cannot listen".to_owned(),
        );
    }
    if let Exec::Only(programs) = &permissions.exec
        && let Some(program) =
            programs.iter().find(|p| p.ends_with("lean-ctx") || p.ends_with("stockade"))
    {
        notes.push(format!("it cannot call back into `{program}`, whose files are closed to it"));
    }
    for argument in plan.args().iter().filter(|arg| arg.starts_with('/')) {
        let path = Path::new(argument).canonicalize().unwrap_or_default();
        if path.is_file() && !files.can_read(&path) {
            let path = plan.user.abbreviate(&path);
            notes.push(format!(
                "an argument names {path}, which it cannot read without --allow-read"
            ));
        }
    }
    notes
}

/// The controls that Stockade applies itself, outside the kernel.
pub(crate) fn own_controls(plan: &Plan<'_>, support: Support) -> Vec<ControlReport> {
    let line =
        |control, state, detail: &str| ControlReport { control, state, detail: detail.to_owned() };
    let mut lines = match plan.isolation.permissions() {
        None => vec![line(Control::Environment, State::Unavailable, "gets all your variables")],
        Some(permissions) => {
            let listed = match &permissions.exec {
                Exec::Full => Some("any program".to_owned()),
                Exec::Only(programs) if !programs.is_empty() => Some(programs.join(", ")),
                _ => None,
            };
            let exec = if permissions.enforce_exec
                && matches!(support.backend, Backend::Landlock | Backend::Seatbelt)
            {
                let listed = listed.map(|listed| format!(" and {listed}")).unwrap_or_default();
                let detail = format!(
                    "starts directly only itself{listed}, with their interpreters; \
                     that stops shell injection, not a server that runs code of its own"
                );
                line(Control::Exec, State::Enforced, &detail)
            } else {
                let listed = listed.as_deref().unwrap_or("none declared");
                line(
                    Control::Exec,
                    State::Declared,
                    &format!("{listed}; whatever it starts has the same limits"),
                )
            };
            vec![
                line(
                    Control::Environment,
                    State::Enforced,
                    "scrubbed, with a private HOME and TMPDIR",
                ),
                exec,
            ]
        }
    };
    for SecretGrant { name, host } in plan.secrets() {
        let detail = |host| {
            format!("{name} stays outside; Stockade adds it to HTTPS headers for {host} alone")
        };
        lines
            .extend(host.iter().map(|host| line(Control::Secrets, State::Enforced, &detail(host))));
    }
    if let Some(hash) = plan.command.as_ref().and_then(|command| command.pin) {
        lines.push(line(Control::Pin, State::Enforced, &format!("sha256 {hash}")));
    }
    lines
}
