//! The screen that says what an addon runs, what it is granted and what is enforced.

use stockade_diagnostics::text;
use stockade_manifest::transport::{LocalCommand, RemoteEndpoint, Transport};
use stockade_ops::Ops;
use stockade_ops::addons::{AnnotatedTools, Disclosure, Fact};
use stockade_permissions::Permissions;
use stockade_policy::server::ServerEntry;
use stockade_types::template;

use super::enforcement::{print_findings, print_report};
use super::grants::{
    NOT_SANDBOXED, add_sockets_and_ports, network_cells, path_cell, protect_cells, secret_cell,
    show_path, tree_limits,
};
use super::labels::{label_facts, labels_in_brief};
use crate::ui::{Stream, Table, Tone};

/// An author's free text must not push the grants off the screen.
const MAX_FREE_TEXT_LENGTH: usize = 300;

/// The screen for consent.
pub(crate) fn print_disclosure(ops: &Ops, disclosure: &Disclosure, stream: Stream) {
    let labels = Fact { label: "labels", text: labels_in_brief(&disclosure.preview.labels) };
    print_screen(ops, disclosure, &[labels], stream);
}

/// The same screen, with the reasons for the labels.
pub(crate) fn print_info(ops: &Ops, disclosure: &Disclosure, by_annotations: &[AnnotatedTools]) {
    let mut labels = label_facts(&disclosure.preview.labels, &disclosure.server.labels);
    for AnnotatedTools { label, tools } in by_annotations {
        let tools = text::shorten(&tools.join(", "), MAX_FREE_TEXT_LENGTH).into_owned();
        let text = format!("{}, by their own annotations: {tools}", label.label());
        labels.push(Fact { label: "", text });
    }
    print_screen(ops, disclosure, &labels, Stream::Out);
}

fn print_screen(ops: &Ops, disclosure: &Disclosure, labels: &[Fact], stream: Stream) {
    let Disclosure { about, tier, server, preview, .. } = disclosure;
    let title = format!("{} {}", about.title(), about.version);
    stream.heading(&format!("{} ({tier})", text::shorten(title.trim(), 120)));

    let mut table = Table::indented();
    add_about(&mut table, disclosure);
    let mut runs_here = false;
    match &server.transport {
        Transport::Http(endpoint) => {
            add_transport(&mut table, server);
            add_endpoint(&mut table, endpoint);
            table.field("variables", [server.grants().env.join(", ")]);
        }
        // An addon that is only listed has nothing to run.
        Transport::Stdio(command) if command.program.is_empty() => {}
        Transport::Stdio(command) => {
            runs_here = true;
            add_transport(&mut table, server);
            add_command(ops, &mut table, server, command);
            match preview.isolation.permissions() {
                Some(permissions) if preview.enforcement.sandboxed => {
                    add_permissions(ops, &mut table, disclosure, permissions);
                }
                _ => table.field("access", [Tone::Bad.cell(NOT_SANDBOXED)]),
            }
        }
    }
    table.field("secrets", server.secrets.iter().map(secret_cell));
    for Fact { label, text } in labels {
        table.field(label, [text]);
    }
    table.print(stream);
    if runs_here {
        print_report(&preview.enforcement, stream);
    }
    print_findings(&preview.findings, stream);
}

fn add_about(table: &mut Table, disclosure: &Disclosure) {
    let about = &disclosure.about;
    if about.name != about.title() {
        table.field("name", [&about.name]);
    }
    for (label, free_text) in [
        ("about", &about.description),
        ("author", &about.author),
        ("homepage", &about.homepage),
        ("license", &about.license),
    ] {
        table.field(label, [text::shorten(free_text, MAX_FREE_TEXT_LENGTH)]);
    }
    if let Some(pricing) = &disclosure.pricing {
        table.field("price", [pricing.to_string()]);
    }
    for Fact { label, text } in &disclosure.facts {
        table.field(label, [text]);
    }
}

fn add_transport(table: &mut Table, server: &ServerEntry) {
    table.field("transport", [server.transport.kind().label()]);
    if server.allow_sampling {
        let sampling = Tone::Warning.cell("it may have your client's model write for it");
        table.field("sampling", [sampling]);
    }
}

pub(super) fn add_endpoint(table: &mut Table, endpoint: &RemoteEndpoint) {
    table.field("url", [endpoint.url.as_str()]);
    table.field("also trusts", &endpoint.ca_file);
    table.field("headers", endpoint.headers.iter().map(|(name, value)| format!("{name}: {value}")));
}

pub(super) fn add_command(
    ops: &Ops,
    table: &mut Table,
    server: &ServerEntry,
    command: &LocalCommand,
) {
    let mut words = Vec::new();
    if let Some(interpreter) = &server.interpreter {
        words.push(show_path(ops, interpreter));
    }
    words.push(show_path(ops, &command.program));
    words.extend(command.args.iter().map(|argument| template::display(argument)));
    table.field("runs", [text::command_line(words.iter().map(String::as_str))]);
    if let Some(cwd) = &command.cwd {
        table.field("starts in", [show_path(ops, cwd)]);
    }
    table.field("env file", server.env_file.iter().map(|path| show_path(ops, path)));
    let variables = command.env.iter();
    table.field(
        "sets",
        variables.map(|(name, value)| format!("{name}={}", template::display(value))),
    );
}

fn add_permissions(ops: &Ops, table: &mut Table, disclosure: &Disclosure, granted: &Permissions) {
    let mut reads: Vec<_> = granted.read.iter().map(|path| path_cell(ops, path)).collect();
    reads.extend(disclosure.preview.own_files.iter().map(|files| Tone::Quiet.cell(files)));
    reads.push(Tone::Quiet.cell("the system's programs, libraries and certificates"));
    table.field("reads", reads);

    let mut writes: Vec<_> = granted.write.iter().map(|path| path_cell(ops, path)).collect();
    writes.push(Tone::Quiet.cell("its private HOME and TMPDIR"));
    table.field("writes", writes);
    table.field("read-only", protect_cells(ops, &granted.protect));

    let mut network = network_cells(&granted.to_grants());
    if network.is_empty() {
        network.push("none".into());
    }
    table.field("network", network);
    add_sockets_and_ports(ops, table, &granted.to_grants());
    table.field("variables", [granted.variables.names().join(", ")]);
    table.field("limits", tree_limits(granted));
    if !disclosure.server.redact {
        table.field("redaction", [Tone::Warning.cell("off")]);
    }
}
