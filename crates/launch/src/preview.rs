//! What a launch would be given, worked out without starting anything.

use std::path::{Path, PathBuf};

use serde::Serialize;
use stockade_policy::capabilities::{Capabilities, Exec};
use stockade_policy::risk::{self, Code, Finding};
use stockade_policy::secret::SecretGrant;
use stockade_policy::server::Server;
use stockade_policy::template;
use stockade_policy::wiring::Transport;
use stockade_sandbox::{Access, Backend, Control, ControlReport, PathRule, Report, State, Support};

use crate::guard::Guard;
use crate::program::Program;
use crate::reach::Reach;
use crate::{Error, Launch};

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
    /// What confines it, which for an entry without its own follows `addons.sandbox`.
    pub capabilities: Option<Capabilities>,
    /// Readable without a grant: its code and its interpreter.
    pub own_files: Vec<String>,
    pub enforcement: Report,
    pub findings: Vec<Finding>,
}

impl Launch<'_> {
    /// The command need not be installed yet.
    pub fn preview(&self) -> Result<Preview, Error> {
        let Self { host, server, .. } = self;
        let guard = Guard::survey(host, &self.rules.config.console.sources);
        let support = Support { listener: Support::probe(None).listener, ..self.support()? };
        let capabilities = self.capabilities().map(|cow| cow.into_owned());
        let mut preview = Preview {
            own_files: Vec::new(),
            enforcement: Report::new(None, support),
            findings: Vec::new(),
            capabilities: capabilities.clone(),
        };
        if let Some(mut capabilities) =
            capabilities.filter(|_| server.wiring.transport == Transport::Stdio)
        {
            if guard.workspace(&host.directory).is_err() {
                if capabilities.writable().contains(&template::WORKSPACE) {
                    let message = "what it writes to a workspace's .git or client settings may later run unconfined";
                    preview.findings.push(Code::WritesRunLater.because(message));
                }
                // It will be served elsewhere, so this folder says nothing about it.
                for paths in [&mut capabilities.read, &mut capabilities.write].into_iter().flatten()
                {
                    paths.retain(|path| !template::uses_workspace(path));
                }
            }
            let data = host.store.addon_home(&server.name);
            let program = self.program(&data).ok();
            let reach = self.reach(&guard, &capabilities, program.as_ref(), &data)?;
            let confinement = self.confinement(&guard, &capabilities, &reach);
            preview.enforcement = Report::new(Some(&confinement), support);
            preview.own_files =
                reach.implied.iter().map(|own| host.abbreviate(&own.path)).collect();
            preview.findings.extend(self.findings(&guard, &reach, program.as_ref()));
            preview.enforcement.notes.extend(self.notes(&capabilities, &reach));
        }
        preview.enforcement.controls.extend(own_controls(
            server,
            preview.capabilities.as_ref(),
            support,
        ));
        Ok(preview)
    }

    fn findings(
        &self,
        guard: &Guard,
        reach: &Reach<'_>,
        program: Option<&Program>,
    ) -> Vec<Finding> {
        let mut findings = Vec::new();
        let code =
            self.server.code.iter().map(|stored| self.host.expand_path(stored, Path::new("/")));
        let named =
            reach.granted.iter().map(|grant| grant.path.clone()).chain(reach.absent.clone());
        let named = named.filter(|path| Some(path) != self.works_in.as_ref());
        for path in named
            .chain(code.filter(|folder| !guard.is_own(folder)))
            .filter(|path| guard.is_guarded(path))
        {
            findings.push(risk::guarded_path(&self.host.abbreviate(&path)));
        }
        let is_given = |grant: &&PathRule| {
            grant.access == Access::Write && Some(&grant.path) != self.works_in.as_ref()
        };
        for grant in reach.granted.iter().filter(is_given) {
            if grant.path == Path::new("/") {
                findings.push(risk::whole_disk_write());
            } else if let Some((kind, path)) = self.runs_later(grant, program) {
                let path = self.host.abbreviate(&path);
                let message = format!("what it writes to {kind} ({path}) may later run unconfined");
                findings.push(Code::WritesRunLater.because(message));
            }
        }
        risk::sort(&mut findings);
        findings
    }

    /// The first thing under a write grant whose content something else executes.
    fn runs_later(
        &self,
        grant: &PathRule,
        program: Option<&Program>,
    ) -> Option<(&'static str, PathBuf)> {
        let in_project = |name: &str| {
            let above = grant.path.ancestors().find(|folder| folder.ends_with(name));
            above.map_or_else(|| grant.path.join(name), Path::to_owned)
        };
        let in_home = CLIENT_FOLDERS.iter().map(|name| self.host.home.join(".config").join(name));
        let configs = CLIENT_CONFIGS.iter().map(|name| in_project(name)).chain(in_home);
        let interpreter = program.and_then(|program| program.interpreter.clone());
        [("a repository's hooks and settings", in_project(".git"))]
            .into_iter()
            .chain(configs.map(|path| ("a client's config", path)))
            .chain(self.host.search_path().into_iter().map(|path| ("a PATH folder", path)))
            .chain(interpreter.map(|path| ("an interpreter", path)))
            .chain(std::env::current_exe().map(|path| ("Stockade itself", path)))
            .find(|(_, path)| path.exists() && (grant.covers(path) || grant.path.starts_with(path)))
    }

    fn notes(&self, capabilities: &Capabilities, reach: &Reach<'_>) -> Vec<String> {
        let absent = reach.absent.iter().map(|path| {
            format!(
                "{} does not exist, and is granted only once it does",
                self.host.abbreviate(path)
            )
        });
        let mut notes: Vec<_> = absent.collect();
        if capabilities.host_limit().is_none() && crate::network::has_bound_secret(self.server) {
            notes.push(
                "with a key kept outside, its network is TCP only and it cannot listen".to_owned(),
            );
        }
        if let Exec::Only(programs) = &capabilities.exec
            && let Some(host) =
                programs.iter().find(|p| p.ends_with("lean-ctx") || p.ends_with("stockade"))
        {
            notes.push(format!("it cannot call back into `{host}`, whose files are closed to it"));
        }
        for argument in self.server.wiring.args.iter().filter(|arg| arg.starts_with('/')) {
            let path = Path::new(argument).canonicalize().unwrap_or_default();
            if path.is_file() && !reach.can_read(&path) {
                let path = self.host.abbreviate(&path);
                notes.push(format!(
                    "an argument names {path}, which it cannot read without --allow-read"
                ));
            }
        }
        notes
    }
}

/// The controls that Stockade applies itself, outside the kernel.
pub(crate) fn own_controls(
    server: &Server,
    capabilities: Option<&Capabilities>,
    support: Support,
) -> Vec<ControlReport> {
    let line =
        |control, state, detail: &str| ControlReport { control, state, detail: detail.to_owned() };
    let mut lines = match capabilities {
        None => vec![line(Control::Environment, State::Unavailable, "gets all your variables")],
        Some(capabilities) => {
            let listed = match &capabilities.exec {
                Exec::Full => Some("any program".to_owned()),
                Exec::Only(programs) if !programs.is_empty() => Some(programs.join(", ")),
                _ => None,
            };
            let exec = if capabilities.enforce_exec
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
    for SecretGrant { name, host } in &server.secrets {
        let detail = |host| {
            format!("{name} stays outside; Stockade adds it to HTTPS headers for {host} alone")
        };
        lines
            .extend(host.iter().map(|host| line(Control::Secrets, State::Enforced, &detail(host))));
    }
    if let Some(hash) = &server.wiring.sha256 {
        lines.push(line(Control::Pin, State::Enforced, &format!("sha256 {hash}")));
    }
    lines
}
