//! The official clients against a catalogue of quirky servers: directly, through `serve --only`, and
//! through the shared entry beside a healthy addon. `fixtures/quirks/catalogue.toml` has the rule.

mod catalogue;
mod comparison;
mod lab;

use self::catalogue::Case;
use self::comparison::Comparison;
use self::lab::Lab;
use super::kit::Kit;

/// Each is a transport of `server.py`, and speaks the legacy era unless its name says otherwise.
pub(super) const SERVERS: [&str; 5] = ["stdio", "http", "sse", "modern-stdio", "modern-http"];
/// `v2-auto` and `python` speak the modern era where the server does, and so always to Stockade.
/// The first can connect to either era, so it stands in for those that cannot.
const CLIENTS: [&str; 4] = ["v2-auto", "v1", "v2", "python"];

/// The cases that are marked as quick, from the strictest client of each language.
pub(super) fn quick(kit: &Kit) {
    compare(kit, "stdio", &["v1", "python"], |case| case.is_quick);
}

/// Every case, or those whose names contain `STOCKADE_QUIRK`.
pub(super) fn all(kit: &Kit, server: &str) {
    let filter = std::env::var("STOCKADE_QUIRK").unwrap_or_default();
    compare(kit, server, &CLIENTS, |case| case.name.contains(&filter));
}

fn compare(kit: &Kit, server: &str, clients: &[&str], is_wanted: impl Fn(&Case) -> bool) {
    let mut cases = catalogue::read();
    let lab = Lab::open(kit, server, &cases);
    cases.retain(|case| case.runs_on(server) && is_wanted(case));
    assert!(!cases.is_empty(), "no case was selected");
    let worlds: Vec<_> = cases.iter().map(|case| lab.install(case)).collect();

    let mut comparison = Comparison::default();
    for client in clients {
        let outcomes = lab.run(client, &cases, &worlds);
        for (case, outcomes) in cases.iter().zip(outcomes) {
            comparison.add(case, client, outcomes);
        }
    }
    let faults = comparison.faults(&cases);
    println!("quirks on {server}: {} cases, {} clients", cases.len(), clients.len());
    assert!(faults.is_empty(), "on {server}:\n{}", faults.join("\n"));
}
