//! The section on the hosts that were reached.

use stockade_ops::activity::{Hosts, HostsSeen};

use super::Screen;
use super::figures::counted;
use super::layout::{column_width, fit, heading, note, wrap};
use crate::ui::{self, Stream, Table, Tone};

const MAX_ADDONS: usize = 20;
/// How many hosts of one addon are shown, for everyone and for one addon or session.
const MAX_HOSTS: usize = 8;
const MAX_HOSTS_FILTERED: usize = 100;
const NAME_WIDTH: usize = 19;

pub(super) fn print(screen: &Screen<'_>) {
    let limit = if screen.is_filtered() { MAX_HOSTS_FILTERED } else { MAX_HOSTS };
    let is_partly_seen = |seen| matches!(seen, Some(HostsSeen::Addresses | HostsSeen::None));
    let mut addons: Vec<_> = screen.summary.addons.iter().collect();
    addons.retain(|addon| !addon.hosts.hosts.is_empty() || is_partly_seen(addon.hosts_seen));
    // Those with hosts come first, so that the limit drops the others.
    addons.sort_by_key(|addon| addon.hosts.hosts.is_empty());

    let margin =
        2 + column_width(addons.iter().take(MAX_ADDONS).map(|addon| &addon.name), NAME_WIDTH) + 2;
    let mut table = Table::indented();
    for addon in addons.iter().take(MAX_ADDONS) {
        let mut cells: Vec<_> =
            wrap(&list(&addon.hosts, limit), margin).iter().map(Into::into).collect();
        let caveat = match (addon.hosts_seen, cells.is_empty()) {
            (Some(HostsSeen::Addresses), true) => "no new connection was seen",
            (Some(HostsSeen::Addresses), false) => "(addresses that it tried; names are not seen)",
            (Some(HostsSeen::None), true) => "not seen",
            (Some(HostsSeen::None), false) => "(others may not have been seen)",
            _ => "",
        };
        cells.extend((!caveat.is_empty()).then(|| Tone::Quiet.cell(caveat)));
        for (index, cell) in cells.into_iter().enumerate() {
            let name = if index == 0 { fit(&addon.name, NAME_WIDTH) } else { String::new() };
            table.row([name.into(), cell]);
        }
    }

    ui::say("");
    heading("Hosts reached");
    table.print(Stream::Out);
    if addons.is_empty() {
        note("  ", "None were recorded.");
    }
    if addons.len() > MAX_ADDONS {
        let more = counted((addons.len() - MAX_ADDONS) as u64, "addon");
        note("  ", &format!("Left out: {more}. See --addon NAME, or --json."));
    }
    if addons.iter().any(|addon| is_partly_seen(addon.hosts_seen)) {
        note(
            "  ",
            "Stockade sees each host of an addon that has --allow-host (a name, or `public`) in place of the whole network.",
        );
    }
}

/// `a.example, b.example and 3 more`
pub(super) fn list(hosts: &Hosts, limit: usize) -> String {
    let shown: Vec<_> = hosts.hosts.iter().take(limit).map(String::as_str).collect();
    let ending = match (hosts.hosts.len() - shown.len(), hosts.has_more_hosts) {
        (0, false) => String::new(),
        (0, true) => " and more".to_owned(),
        (more, false) => format!(" and {more} more"),
        (more, true) => format!(" and over {more} more"),
    };
    shown.join(", ") + &ending
}
