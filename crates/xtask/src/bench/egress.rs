//! Connections through Stockade's relay, beside direct connections.

use std::process::Command;

use stockade_testkit::{Authority, Site, World};

use super::measure::{ROUNDS, medians, micros_to_run};
use super::setup::{Setup, xtask_path};
use super::table::{Row, Table, Target};
use crate::system::require;

const DOWNLOAD_ROUNDS: usize = 5;

pub(super) fn run(setup: &Setup, table: &mut Table) {
    require("curl", &["curl", "--version"]);
    let w = &setup.world;
    let authority = Authority::default();
    let plain = Site::plain("127.0.0.1:0");
    let secure = authority.site("127.0.0.1:0", &["localhost"]);
    w.write("~/project/roots.pem", &authority.pem());

    let [relayed, direct] = connection_micros(w, &plain);
    let https_rates = download_mib_per_second(w, "HTTPS", &secure);
    let http_rates = download_mib_per_second(w, "HTTP", &plain);

    let overhead = relayed - direct;
    table.print(Row {
        measure: "A lookup, a connection and a request",
        stockade: &format!("{relayed:.0} µs"),
        beside: &format!("{direct:.0} µs (direct)"),
        ratio: &format!("+{overhead:.0} µs"),
        target: "≤ +1 ms",
        is_missed: overhead > 1000.0,
    });
    for (scheme, rates) in [("HTTPS", https_rates), ("HTTP", http_rates)] {
        let title = format!("A 1 GiB download over {scheme}");
        table.compare(&title, rates, "MiB/s", "direct", Target::AtLeast(0.5));
    }
}

fn connection_micros(w: &World, site: &Site) -> [f64; 2] {
    let connect = format!("'{}' connect localhost:{}", xtask_path(), site.port());
    let printed_time =
        |mut command| w.finish("connect", &mut command).ok().stdout.trim().parse().unwrap();
    medians((0..ROUNDS).map(|_| relayed_and_direct(w, site, &connect).map(printed_time)))
}

fn download_mib_per_second(w: &World, scheme: &str, site: &Site) -> [f64; 2] {
    let url = format!("{scheme}://localhost:{}/gibibyte", site.port());
    let curl = format!("curl --fail --silent --cacert roots.pem --output /dev/null {url}");
    let rate = |command| 1024e6 / micros_to_run(command);
    medians((0..DOWNLOAD_ROUNDS).map(|_| relayed_and_direct(w, site, &curl).map(rate)))
}

/// Prepares a confined command twice: with a grant of only the site, which goes through the relay,
/// and with a grant of the whole network, which does not.
fn relayed_and_direct(w: &World, site: &Site, command: &str) -> [Command; 2] {
    let grants = [format!("--allow-host localhost:{}", site.port()), "--allow-net".to_owned()];
    grants.map(|grant| w.stockade(&format!("run {grant} --allow-read . -- {command}")))
}
