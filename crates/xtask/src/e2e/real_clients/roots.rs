//! The filesystem server without arguments works on the client's roots, and idle addons stay stopped.

use serde_json::json;
use stockade_testkit::World;

use super::client::RealClient;
use super::desk::Desk;
use super::model::Call;
use crate::e2e::kit::Kit;

pub(super) const FILESYSTEM: &str = "@modelcontextprotocol/server-filesystem@2026.8.31";

/// Not for Codex, which has no roots.
pub(crate) fn check(kit: &Kit, client: RealClient) {
    let install = |w: &World| {
        w.run(&format!("addon add npm:{FILESYSTEM} --name files --allow-read {{workspace}} -y"))
            .ok();
        w.run(&format!("addon add npm:{} --name unused -y", Kit::EVERYTHING)).ok();
    };
    Desk::offline_after(kit, client, install, |desk| {
        desk.stockade("connect", "");
        let path = desk.w.write("~/project/notes.txt", "a note on swordfish");
        let read =
            Call { arguments: json!({ "path": path }), ..Call::to("files", "read_text_file") };
        let results = desk.session("~/project", &[read]);
        assert!(results[0].contains("swordfish"), "{results:?}");
        desk.w.run("log --event launch").ok().says("files").never_says("unused");
    });
}
