//! What a launch would be given, worked out without starting anything.

use std::path::Path;

use serde::Serialize;
use stockade_manifest::risk::Finding;
use stockade_permissions::{Capabilities, Exec, Isolation, Network, Permissions};
use stockade_policy::flow::Labels;
use stockade_sandbox::{Report, Support};
use stockade_types::template;

use crate::controls::own_controls;
use crate::file_access::FileAccess;
use crate::plan::{Plan, Subject};
use crate::{Error, grant_notes, path_caps, path_risks, runs_later};

#[derive(Debug, Clone, Serialize)]
pub struct Preview {
    #[serde(skip)]
    pub isolation: Isolation,
    /// For JSON reports: an addon's `isolation`, written as a `[capabilities]` table.
    pub capabilities: Option<Capabilities>,
    /// What is readable without a grant: the extension's code and its interpreter.
    pub own_files: Vec<String>,
    pub labels: Labels,
    pub enforcement: Report,
    pub findings: Vec<Finding>,
}

/// Makes the preview. The command need not be installed yet.
pub(crate) fn preview(plan: &Plan<'_>) -> Result<Preview, Error> {
    plan.support()?;
    let support = plan.user.probe_support();
    let mut preview = Preview {
        isolation: plan.isolation.clone(),
        capabilities: plan.server().and_then(|server| plan.rules.addon_capabilities(server)),
        own_files: Vec::new(),
        labels: labels(plan),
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

fn labels(plan: &Plan<'_>) -> Labels {
    match plan.subject {
        Subject::Addon { server, .. } => plan.user.addon_labels(plan.rules, server),
        Subject::Plugin(plugin) => plan.user.plugin_labels(plan.rules, &plugin.manifest),
        Subject::PackageManager(_) => Labels::default(),
    }
}

fn add_confinement(
    preview: &mut Preview,
    plan: &Plan<'_>,
    mut permissions: Permissions,
    support: Support,
) -> Result<(), Error> {
    let user = plan.user;
    let guarded_paths = plan.guarded_paths();
    let mut writes_unknown_folder = false;
    if guarded_paths.check_workspace(&user.directory).is_err() {
        if permissions.write.iter().any(|path| path == template::WORKSPACE) {
            preview.findings.extend(runs_later::workspace_finding(&permissions.protect));
        }
        // The addon will be served in another folder, so this one says nothing about it.
        writes_unknown_folder = permissions.write.iter().any(|path| template::uses_workspace(path));
        let Permissions { read, write, sockets, protect, .. } = &mut permissions;
        for paths in [read, write, sockets, protect] {
            paths.retain(|path| !template::uses_workspace(path));
        }
    }
    let data = match plan.server() {
        Some(server) => user.store.addon_home(&server.name),
        None => plan.works_in.clone().unwrap_or_default(),
    };
    let program = plan.program(&data).ok();
    let mut files = plan.file_access(&guarded_paths, &permissions, program.as_ref(), &data)?;
    if writes_unknown_folder {
        // The workspace may well cover them.
        files.uncovered_protected.clear();
    }
    let confinement = plan.confinement(&guarded_paths, &permissions, &files);
    preview.enforcement = Report::new(Some(&confinement), support);
    preview.enforcement.notes.extend(notes(plan, &permissions, &files));
    preview.own_files = files.implied.iter().map(|own| user.abbreviate(&own.path)).collect();
    preview.findings.extend(path_risks::findings(plan, &guarded_paths, &files, program.as_ref()));
    Ok(())
}

/// Warns of what may not work as the user expects.
fn notes(plan: &Plan<'_>, permissions: &Permissions, files: &FileAccess<'_>) -> Vec<String> {
    let mut notes = Vec::new();
    for path in &files.absent {
        let path = plan.user.abbreviate(path);
        notes.push(format!("{path} does not exist, and is granted only once it does"));
    }
    notes.extend(grant_notes::notes(plan.user, files));
    for path in path_caps::denied_within_grants(plan) {
        notes.push(format!("{path} is left out, by a policy's `denied_paths`"));
    }
    if permissions.network == Network::Any
        && plan.has_bound_secret()
        && permissions.listen.is_empty()
    {
        let note = "with a key kept outside, its network is TCP only and it cannot listen";
        notes.push(note.to_owned());
    }
    let is_gateway = |name: &&String| name.ends_with("lean-ctx") || name.ends_with("stockade");
    if let Exec::Only(programs) = &permissions.exec
        && let Some(program) = programs.iter().find(is_gateway)
    {
        notes.push(format!("it cannot call back into `{program}`, whose files are closed to it"));
    }
    for argument in plan.args().iter().filter(|argument| argument.starts_with('/')) {
        let Ok(path) = Path::new(argument).canonicalize() else { continue };
        if path.is_file() && !files.can_read(&path) {
            let path = plan.user.abbreviate(&path);
            notes.push(format!(
                "an argument names {path}, which it cannot read without --allow-read"
            ));
        }
    }
    notes
}
