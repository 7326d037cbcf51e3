//! Grants, as rows of a table and in brief.

use stockade_ops::Ops;
use stockade_permissions::secret::SecretGrant;
use stockade_permissions::{Capabilities, Grants, Network, WHOLE_DISK};
use stockade_types::hosts::HostRule;
use stockade_types::template;

use crate::ui::{Cell, Stream, Table, Tone};

pub(crate) const NOT_SANDBOXED: &str =
    "NOT SANDBOXED: it gets your files and the network, as you do";
pub(crate) const WHOLE_DISK_ACCESS: &str = "the whole disk, except the guarded paths";
pub(crate) const ANY_ADDRESS: &str = "any address, localhost and the LAN included";

/// Prints a change of grants on standard error, unless it is empty.
pub(crate) fn print_grants(ops: &Ops, heading: &str, grants: &Grants) {
    if grants.is_empty() {
        return;
    }
    Stream::Err.heading(heading);
    let mut table = Table::indented();
    table.field("reads", grants.read.iter().map(|path| path_cell(ops, path)));
    table.field("writes", grants.write.iter().map(|path| path_cell(ops, path)));
    table.field("network", network_cells(grants));
    table.field("variables", [grants.env.join(", ")]);
    table.field("secrets", grants.secrets.iter().map(secret_cell));
    table.print(Stream::Err);
}

/// All that the capabilities allow, on one line.
pub(crate) fn grants_in_brief(ops: &Ops, capabilities: &Capabilities) -> String {
    let permissions = capabilities.permissions();
    let brief_path = |stored: &String| match stored.as_str() {
        WHOLE_DISK => "the disk".to_owned(),
        _ => show_path(ops, stored),
    };
    let mut parts = Vec::new();
    for (verb, paths) in [("reads", &permissions.read), ("writes", &permissions.write)] {
        if !paths.is_empty() {
            let paths: Vec<_> = paths.iter().map(brief_path).collect();
            parts.push(format!("{verb} {}", paths.join(", ")));
        }
    }
    if permissions.network == Network::Any {
        parts.push("network".to_owned());
    } else if !permissions.network.is_closed() {
        let hosts: Vec<_> = permissions.network.hosts().iter().map(ToString::to_string).collect();
        parts.push(format!("reaches {}", hosts.join(", ")));
    }
    parts.extend(permissions.variables.names().iter().map(|name| format!("${name}")));
    if parts.is_empty() { "nothing but its own data".to_owned() } else { parts.join("; ") }
}

/// A stored path as a user would write it.
pub(super) fn show_path(ops: &Ops, stored: &str) -> String {
    ops.abbreviate(template::display(stored).as_ref())
}

pub(super) fn path_cell(ops: &Ops, stored: &str) -> Cell {
    match stored {
        WHOLE_DISK => Tone::Warning.cell(WHOLE_DISK_ACCESS),
        _ => show_path(ops, stored).into(),
    }
}

pub(super) fn network_cells(grants: &Grants) -> Vec<Cell> {
    let mut cells: Vec<_> = grants.hosts.iter().map(host_cell).collect();
    if grants.network {
        cells.push(Tone::Warning.cell(ANY_ADDRESS));
    }
    cells
}

fn host_cell(rule: &HostRule) -> Cell {
    if *rule == HostRule::Public {
        Tone::Warning.cell("any public address, but not localhost or the LAN")
    } else if HostRule::Public.covers(rule) {
        rule.to_string().into()
    } else {
        Tone::Warning.cell(format!("{rule}, on this machine or its network"))
    }
}

pub(super) fn secret_cell(SecretGrant { name, host }: &SecretGrant) -> Cell {
    match host {
        Some(host) => format!("{name}, as a placeholder that works only at {host}").into(),
        None => Tone::Warning.cell(format!("{name}, with its real value")),
    }
}
