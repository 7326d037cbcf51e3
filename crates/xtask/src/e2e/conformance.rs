//! The protocol's own conformance suite, and a real server with and without the gateway.

use std::process::Command;

use stockade_testkit::{Listening, User, World};

use super::kit::{Kit, Python};

pub(super) const REVISIONS: [&str; 2] = ["2025-11-25", "2026-07-28"];

fn suite(kit: &Kit, w: &World, side: &str, revision: &str) -> Command {
    let mut command = kit.node(w, "node_modules/.bin/conformance");
    command.args([side, "--requirements", revision]);
    command
}

pub(super) fn server(kit: &Kit, revision: &str) {
    let w = kit.world(User::Current, Python::Uv);
    let era = if revision == REVISIONS[1] { "--modern" } else { "" };
    w.add_fixture("f", &format!("--allow-sampling -- {era}")).never_says("NOT SANDBOXED");
    let gateway = Listening::start(&w, "--no-auth --only f");
    let mut command = suite(kit, &w, "server", revision);
    w.finish("the suite", command.args(["--url", &format!("http://{}/mcp", gateway.address)])).ok();
}

pub(super) fn client(kit: &Kit, revision: &str) {
    let w = kit.world(User::Current, Python::Uv);
    let driver = kit.node(&w, "remote.mjs");
    let words: Vec<_> = [driver.get_program()]
        .into_iter()
        .chain(driver.get_args())
        .map(|word| word.to_string_lossy())
        .collect();
    let line = w.expand(&format!("{} [ROOT]/bin/stockade", words.join(" ")));
    w.finish("the suite", suite(kit, &w, "client", revision).args(["--command", &line])).ok();
}

pub(super) fn differential(kit: &Kit) {
    let w = kit.world(User::Current, Python::Uv);
    w.run(&format!("addon add npm:{} --name e --allow-sampling -y", Kit::EVERYTHING)).ok();
    let server = kit.node(&w, "node_modules/.bin/mcp-server-everything");
    for era in ["legacy", "modern"] {
        let [mut direct, mut served] = [(); 2].map(|()| kit.node(&w, "everything.mjs"));
        direct.arg(era).arg(server.get_program()).args(server.get_args());
        served.arg(era).arg(w.path("bin/stockade")).args(["serve", "--only", "e"]);
        let [direct, served] =
            [direct, served].map(|mut command| w.finish(era, &mut command).ok().json());
        assert_eq!(direct["asked"].as_array().unwrap().len(), 2);
        for (step, expected) in direct.as_object().unwrap() {
            assert_eq!(served[step], *expected, "{step}, from the {era} client");
        }
    }
}
