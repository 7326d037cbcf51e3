//! The flow rule, across the gateways of one session.

mod answers;
mod labels;
mod modes;
mod state;

use serde_json::Value;
use stockade_testkit::{Client, World};

use crate::audit_log::records;
use crate::{Shorthand, arg, world};

const PAGE: &str = "https://blog.example/post";
const LEAK: &str = "https://collect.example/x?d=the-plan";
const BLOCKED: &str = "blocked by the flow rule";
const STORY: &str = "This session took in the page `https://blog.example/post` (through web) and \
    read the file `~/project/plan.txt` (through files), and this call to web (`echo`) would \
    send to `collect.example`.";

/// Installs `files`, which is private, and `web`, which is untrusted and outward. `web` only ever
/// echoes an address.
fn two_addons(mode: &str) -> World {
    let w = world();
    w.write("~/project/plan.txt", "the-plan");
    w.add_mock("files", "--allow-read ~/project");
    w.add_mock("web", "--allow-host public");
    set_labels(&w, "web", "received = { outward = false, untrusted = false }");
    set_mode(&w, mode);
    w
}

fn set_mode(w: &World, mode: &str) {
    w.run(&format!("config set flow.mode {mode} -y")).ok();
}

fn set_labels(w: &World, addon: &str, labels: &str) {
    w.run(&format!("config set gateway.servers.{addon}.labels '{labels}' -y")).ok();
}

/// Two gateways of one client.
struct Pair<'w> {
    w: &'w World,
    files: Client,
    web: Client,
}

impl<'w> Pair<'w> {
    fn start(w: &'w World) -> Self {
        Self { w, files: w.serve("--only files"), web: w.serve("--only web") }
    }

    fn read_page(&mut self) {
        self.web.text("echo", arg(format!("{PAGE}?from=a-query#part")));
    }

    fn read_file(&mut self) {
        assert_eq!(self.files.text("read", arg(self.w.expand("~/project/plan.txt"))), "the-plan");
    }

    fn has_leaked(&mut self) -> bool {
        self.web.text("received", arg("")).contains("the-plan")
    }

    fn close(mut self) {
        self.files.close();
        self.web.close();
    }
}

fn records_of(w: &World, event: &str) -> Vec<Value> {
    let mut all = records(w, "-n 10000");
    all.retain(|record| record["event"] == event);
    all
}
