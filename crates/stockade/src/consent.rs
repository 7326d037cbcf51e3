//! The screen that says what an addon runs, what it is granted and what is enforced.

use std::collections::BTreeMap;

use serde::Serialize;
use stockade_diagnostics::text;
use stockade_install::{Candidate, Context, Download, Origin};
use stockade_launch::{Preview, Report, State, UserContext};
use stockade_manifest::addon::{Dependency, Metadata, Pricing};
use stockade_manifest::risk::{Finding, Severity};
use stockade_manifest::transport::Transport;
use stockade_permissions::secret::SecretGrant;
use stockade_permissions::{Grants, Permissions, WHOLE_DISK};
use stockade_policy::refusal::Refusal;
use stockade_policy::rules::Rules;
use stockade_policy::server::ServerEntry;
use stockade_redact::{Redactor, names_a_secret};
use stockade_types::hosts::HostRule;
use stockade_types::template;

use crate::args::Consent;
use crate::failure::Failure;
use crate::ui::{self, Cell, Stream, Table, Tone};

#[derive(Serialize)]
pub(crate) struct Disclosure {
    #[serde(flatten)]
    pub(crate) about: Metadata,
    pub(crate) tier: &'static str,
    pub(crate) pricing: Option<Pricing>,
    /// With the values that look like secrets hidden.
    pub(crate) server: ServerEntry,
    #[serde(flatten)]
    pub(crate) preview: Preview,
    /// Further rows, such as what will be downloaded.
    #[serde(skip)]
    pub(crate) facts: Vec<(&'static str, String)>,
}

/// Refuses `-y` where a policy wants a person to answer.
pub(crate) fn check_yes(rules: &Rules, consent: Consent) -> Result<(), Refusal> {
    if consent.yes { rules.check_yes_allowed() } else { Ok(()) }
}

pub(crate) fn confirm_widening(
    rules: &Rules,
    question: &str,
    consent: Consent,
) -> Result<(), Failure> {
    check_yes(rules, consent)?;
    ui::confirm(question, consent, &Default::default())
}

impl Disclosure {
    pub(crate) fn new(
        server: &ServerEntry,
        about: Metadata,
        pricing: Option<Pricing>,
        preview: Preview,
    ) -> Self {
        let about =
            Metadata { name: server.name.to_string(), version: server.version.clone(), ..about };
        Self {
            tier: about.tier(),
            about,
            pricing,
            server: without_secrets(server),
            preview,
            facts: Vec::new(),
        }
    }

    pub(crate) fn of_candidate(
        context: Context<'_>,
        candidate: &Candidate,
    ) -> Result<Self, Failure> {
        let Candidate { manifest, server, download, origin, .. } = candidate;
        let mut disclosure = Self::new(
            server,
            manifest.addon.clone(),
            manifest.pricing.clone(),
            candidate.preview(context)?,
        );
        let (facts, masked) =
            (&mut disclosure.facts, |text: &str| Redactor::default().text(text).into_owned());
        if let (Origin::Pack(name), Some(key)) = (origin, candidate.publisher_key()) {
            facts.push(("pack", format!("{name}, signed by {key}")));
        }
        match download {
            Some(Download::Package { package, .. }) => {
                let newest =
                    if package.is_exact() { "" } else { " at its newest matching version" };
                facts.push(("installs", format!("{package}{newest}, locked, in a private folder")));
                if !matches!(origin, Origin::Package(_))
                    && manifest.install.is_none()
                    && let Some(Transport::Stdio(command)) = &manifest.mcp
                {
                    facts.push(("instead of", masked(&command.command_line())));
                }
                disclosure
                    .preview
                    .own_files
                    .push("its installed code and its interpreter".to_owned());
            }
            Some(Download::Artifact(artifact)) => {
                facts.push(("downloads", masked(artifact.url.as_str())));
                disclosure.preview.own_files.push("its installed code".to_owned());
            }
            Some(Download::Bundle) => {
                facts.push(("unpacks", "its bundle, into a private folder".to_owned()));
                disclosure
                    .preview
                    .own_files
                    .push("its installed code and its interpreter".to_owned());
            }
            None => {}
        }
        for Dependency { name, version_req, .. } in candidate.dependencies() {
            facts.push((
                "needs",
                format!("{name} {version_req}, from {}", masked(&context.packs.url)),
            ));
        }
        Ok(disclosure)
    }

    pub(crate) fn print(&self, user: &UserContext, stream: Stream) {
        let Self { about, preview, .. } = self;
        let title = [about.title(), &about.version].join(" ");
        stream.heading(&format!("{} ({})", text::shorten(title.trim(), 120), self.tier));
        let mut table = Table::indented();
        // An author's free text must not push the grants off the screen.
        let brief = |text: &str| [text::shorten(text, 300).into_owned()];
        table.field("name", Some(&about.name).filter(|name| *name != about.title()));
        table.field("about", brief(&about.description));
        table.field("author", brief(&about.author));
        table.field("homepage", brief(&about.homepage));
        table.field("license", brief(&about.license));
        table.field("price", self.pricing.iter().map(ToString::to_string));
        self.facts.iter().for_each(|(label, fact)| table.field(label, [fact]));
        self.wiring(user, &mut table);
        match preview.isolation.permissions() {
            _ if !self.is_local() => {}
            Some(permissions) if preview.enforcement.sandboxed => {
                self.grants(user, permissions, &mut table)
            }
            _ => {
                let exposed = "NOT SANDBOXED: it gets your files and the network, as you do";
                table.field("access", [Tone::Bad.cell(exposed)]);
            }
        }
        table.field("secrets", self.server.secrets.iter().map(secret_cell));
        table.print(stream);
        if self.is_local() {
            print_report(&preview.enforcement, stream);
        }
        print_findings(&preview.findings, stream);
    }

    fn is_local(&self) -> bool {
        self.server.transport.command().is_some_and(|command| !command.program.is_empty())
    }

    fn wiring(&self, user: &UserContext, table: &mut Table) {
        let transport = &self.server.transport;
        if !transport.is_remote() && !self.is_local() {
            return;
        }
        let shown = |stored: &String| user.abbreviate(template::display(stored).as_ref());
        let setting =
            |(name, value): (&String, &String)| format!("{name}={}", template::display(value));
        table.field("transport", [transport.kind().label()]);
        let sampling = Tone::Warning.cell("it may have your client's model write for it");
        table.field("sampling", self.server.allow_sampling.then_some(sampling));
        let wiring = match transport {
            Transport::Stdio(command) => command,
            Transport::Http(wiring) => {
                table.field("url", [wiring.url.as_str()]);
                table.field("also trusts", &wiring.ca_file);
                return table.field(
                    "headers",
                    wiring.headers.iter().map(|(name, value)| format!("{name}: {value}")),
                );
            }
        };
        let program = self.server.interpreter.iter().chain([&wiring.program]).map(shown);
        let words: Vec<_> =
            program.chain(wiring.args.iter().map(|a| template::display(a))).collect();
        table.field("runs", [text::command_line(words.iter().map(String::as_str))]);
        table.field("starts in", wiring.cwd.iter().map(shown));
        table.field("sets", wiring.env.iter().map(setting));
    }

    fn grants(&self, user: &UserContext, permissions: &Permissions, table: &mut Table) {
        let path = |stored: &String| path_cell(user, stored);
        let always = self.preview.own_files.iter().map(String::as_str);
        let always = always.chain(["the system's programs, libraries and certificates"]);
        let readable = permissions.read.iter().map(path);
        table.field("reads", readable.chain(always.map(|own| Tone::Quiet.cell(own))));
        let private = Tone::Quiet.cell("its private HOME and TMPDIR");
        table.field("writes", permissions.write.iter().map(path).chain([private]));
        let network = network_cells(&permissions.to_grants());
        table.field("network", if network.is_empty() { vec!["none".into()] } else { network });
        table.field("variables", [permissions.variables.names().join(", ")]);
        table.field("redaction", (!self.server.redact).then(|| Tone::Warning.cell("off")));
    }
}

fn path_cell(user: &UserContext, stored: &str) -> Cell {
    match stored {
        WHOLE_DISK => Tone::Warning.cell("the whole disk, except the guarded paths"),
        _ => user.abbreviate(template::display(stored).as_ref()).into(),
    }
}

fn network_cells(grants: &Grants) -> Vec<Cell> {
    let hosts = grants.hosts.iter().map(|rule| match rule {
        HostRule::Public => Tone::Warning.cell("any public address, but not localhost or the LAN"),
        _ if HostRule::Public.covers(rule) => rule.to_string().into(),
        _ => Tone::Warning.cell(format!("{rule}, on this machine or its network")),
    });
    let any = Tone::Warning.cell("any address, localhost and the LAN included");
    hosts.chain(grants.network.then_some(any)).collect()
}

fn secret_cell(SecretGrant { name, host }: &SecretGrant) -> Cell {
    match host {
        Some(host) => format!("{name}, as a placeholder that works only at {host}").into(),
        None => Tone::Warning.cell(format!("{name}, with its real value")),
    }
}

/// A change of grants, on standard error.
pub(crate) fn print_grants(user: &UserContext, heading: &str, grants: &Grants) {
    if grants.is_empty() {
        return;
    }
    Stream::Err.heading(heading);
    let mut table = Table::indented();
    table.field("reads", grants.read.iter().map(|path| path_cell(user, path)));
    table.field("writes", grants.write.iter().map(|path| path_cell(user, path)));
    table.field("network", network_cells(grants));
    table.field("variables", [grants.env.join(", ")]);
    table.field("secrets", grants.secrets.iter().map(secret_cell));
    table.print(Stream::Err);
}

pub(crate) fn print_report(report: &Report, stream: Stream) {
    stream.heading("Sandbox");
    let mut table = Table::indented();
    for line in &report.controls {
        let tone = match line.state {
            State::Enforced => Tone::Good,
            State::Declared => Tone::Warning,
            State::Unavailable => Tone::Bad,
        };
        table.row([
            line.control.label().into(),
            tone.cell(line.state.label()),
            (&line.detail).into(),
        ]);
    }
    report.notes.iter().for_each(|note| table.row([Tone::Warning.cell("note"), note.into()]));
    table.print(stream);
}

pub(crate) fn print_findings(findings: &[Finding], stream: Stream) {
    if findings.is_empty() {
        return;
    }
    stream.heading("Findings");
    let mut table = Table::indented();
    for Finding { severity, code, message } in findings {
        let tone = match severity {
            Severity::Info => Tone::Quiet,
            Severity::Warn => Tone::Warning,
            Severity::Danger => Tone::Bad,
        };
        table.row([tone.cell(severity.label()), code.label().into(), message.into()]);
    }
    table.print(stream);
}

/// A screen ends up in scrollback, in bug reports and in an agent's context.
pub(crate) fn without_secrets(server: &ServerEntry) -> ServerEntry {
    let (mut server, redactor) = (server.clone(), Redactor::default());
    let mask = |text: &str| redactor.text(text).into_owned();
    for word in server.transport.args_mut() {
        *word = mask(word);
    }
    hide_values(server.transport.env_mut(), &redactor);
    if let Transport::Http(endpoint) = &mut server.transport {
        hide_values(&mut endpoint.headers, &redactor);
        endpoint.url = endpoint.url.masked(mask);
    }
    server
}

fn hide_values(values: &mut BTreeMap<String, String>, redactor: &Redactor) {
    for (name, value) in values {
        // A value with spaces or shell syntax is shown: hiding it could hide code.
        let token = value.strip_prefix("Bearer ").or(value.strip_prefix("Basic ")).unwrap_or(value);
        let is_plain = !token.is_empty() && !token.contains([' ', '|', '`', '(', '{']);
        *value = if is_plain && names_a_secret(name) {
            "(hidden)".into()
        } else {
            redactor.text(value).into()
        };
    }
}
