//! The protocol's own conformance suite, and a real server with and without the gateway.

use std::process::Command;

use stockade_testkit::{Listening, User, World};

use super::kit::{Kit, Python};

const LEGACY: &str = "2025-11-25";
const MODERN: &str = "2026-07-28";
pub(super) const REVISIONS: [&str; 2] = [LEGACY, MODERN];

/// Prepares the conformance suite. `side` is `server` or `client`.
fn suite_command(kit: &Kit, w: &World, side: &str, revision: &str) -> Command {
    let mut command = kit.node(w, "node_modules/.bin/conformance");
    command.args([side, "--requirements", revision]);
    command
}

/// Runs the suite against the gateway as a server, with the fixture behind the gateway.
pub(super) fn server(kit: &Kit, revision: &str) {
    let w = kit.world(User::Current, Python::Uv);
    let era = if revision == MODERN { "--modern" } else { "" };
    w.add_fixture("f", &format!("--allow-sampling -- {era}")).never_says("NOT SANDBOXED");
    let gateway = Listening::start(&w, "--no-auth --only f");
    let mut command = suite_command(kit, &w, "server", revision);
    w.finish("the suite", command.args(["--url", &format!("http://{}/mcp", gateway.address)])).ok();
}

/// Runs a modern scenario and then the legacy suite against one gateway, whose addon speaks both. The fixture has no
/// completions in the modern era, so the legacy run passes only if the addon is addressed in its era.
pub(super) fn both_eras(kit: &Kit) {
    let w = kit.world(User::Current, Python::Uv);
    w.add_fixture("f", "--allow-sampling -- --both-eras");
    let gateway = Listening::start(&w, "--no-auth --only f");
    let url = format!("http://{}/mcp", gateway.address);
    let mut modern = kit.node(&w, "node_modules/.bin/conformance");
    modern.args(["server", "--scenario", "input-required-result-multi-round", "--url", &url]);
    w.finish("a modern scenario", &mut modern).ok();
    w.finish("the suite", suite_command(kit, &w, "server", LEGACY).args(["--url", &url])).ok();
}

/// Runs the suite against Stockade as the client of a remote addon.
pub(super) fn client(kit: &Kit, revision: &str) {
    let w = kit.world(User::Current, Python::Uv);
    let driver = kit.node(&w, "remote.mjs");
    let mut words = vec![driver.get_program().to_string_lossy()];
    words.extend(driver.get_args().map(|word| word.to_string_lossy()));
    let line = w.expand(&format!("{} [ROOT]/bin/stockade", words.join(" ")));
    w.finish("the suite", suite_command(kit, &w, "client", revision).args(["--command", &line]))
        .ok();
}

/// A real server gives each client the same answers directly and through the gateway.
pub(super) fn differential(kit: &Kit) {
    let w = kit.world(User::Current, Python::Uv);
    w.run(&format!("addon add npm:{} --name e --allow-sampling -y", Kit::EVERYTHING)).ok();
    let server = kit.node(&w, "node_modules/.bin/mcp-server-everything");
    for era in ["legacy", "modern"] {
        let mut direct = kit.node(&w, "everything.mjs");
        direct.arg(era).arg(server.get_program()).args(server.get_args());
        let mut served = kit.node(&w, "everything.mjs");
        served.arg(era).arg(w.path("bin/stockade")).args(["serve", "--only", "e"]);
        let direct = w.finish(era, &mut direct).ok().json();
        let served = w.finish(era, &mut served).ok().json();
        assert_eq!(direct["asked"].as_array().unwrap().len(), 2);
        for (step, expected) in direct.as_object().unwrap() {
            assert_eq!(served[step], *expected, "{step}, from the {era} client");
        }
    }
}
