//! Commands that change state, ended by SIGKILL or by a full disk.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::process::{Command, Stdio};
use std::time::Instant;

use serde_json::json;
use stockade_testkit::World;

use super::{Bench, scattered};
use crate::system::succeed;

const KILLS: usize = 200;
const CLIENT_FILE: &str = "~/.cursor/mcp.json";
const PAGE_BYTES: u64 = 4096;
const DISK_BYTES: usize = 2 << 20;

/// A command, and what to do before it.
type Change = (&'static str, fn(&World));

const CHANGES: [Change; 4] = [
    ("addon add ~/src/m -y", |w| release(w, "1.0.0")),
    ("addon update m -y", |w| {
        release(w, "1.0.0");
        w.run("addon add ~/src/m -y").ok();
        release(w, "2.0.0");
    }),
    ("import -y", |w| {
        let entry =
            json!({ "command": "MOCK", "args": ["--bare"], "env": { "A_TOKEN": "walnut-7731" } });
        w.write(CLIENT_FILE, &json!({ "mcpServers": { "m": entry } }).to_string());
    }),
    ("addon approve m -y", |w| {
        w.add_fixture("m", "--allow-read ~/project -- --offer=~/project/offer.json");
        let tool = json!({ "name": "added", "inputSchema": { "type": "object" } });
        w.write("~/project/offer.json", &json!({ "tools": [tool] }).to_string());
        w.run("call m__echo").ok();
    }),
];

fn release(w: &World, version: &str) {
    let wiring = format!("command = 'MOCK'\nargs = ['--bare', '--tool=v{}']", &version[..1]);
    w.write(
        "~/src/m/stockade-addon.toml",
        &format!(
            "[addon]\nname = 'm'\nversion = '{version}'\n[mcp]\n{wiring}\n[capabilities]\nread = []"
        ),
    );
}

/// All that a user would notice. An import counts once the client's file names its addon.
fn state(w: &World) -> String {
    let client = fs::read_to_string(w.path(CLIENT_FILE)).unwrap_or_default();
    let checks = ["addon verify", "log verify"].map(|line| w.run(line).status);
    if !client.is_empty() && !client.contains("--only") {
        return format!("{checks:?} {client}");
    }
    let config = fs::read_to_string(w.path("~/.config/stockade/config.toml")).unwrap_or_default();
    format!("{checks:?} {client} {config} {}", w.run("tools --json"))
}

/// One change, which can be made again and again from the same start.
struct Trial {
    w: World,
    line: &'static str,
    states: [String; 2],
}

impl Trial {
    fn new(w: World, (line, prepare): Change) -> Self {
        w.write("~/project/offer.json", r#"{"tools": []}"#);
        prepare(&w);
        let old = state(&w);
        succeed(Command::new("cp").arg("-a").args([w.path("~"), w.path("saved")]));
        w.run(line).ok();
        let states = [old, state(&w)];
        assert_ne!(states[0], states[1]);
        Self { w, line, states }
    }

    /// Whether `run` left the new state, and not the old. `None` for neither, or if the command
    /// cannot then be finished.
    fn attempt(&self, run: impl FnOnce(Command)) -> Option<bool> {
        let Self { w, line, states } = self;
        let reset = "find home -mindepth 1 -delete && cp -a saved/. home";
        succeed(Command::new("sh").args(["-c", reset]).current_dir(w.path("[ROOT]")));
        let mut command = w.stockade(line);
        command.stdout(Stdio::null()).stderr(Stdio::null());
        run(command);
        let (left, again) = (state(w), w.run(line));
        let (which, end) = (states.iter().position(|state| *state == left), state(w));
        if which.is_none() || end != states[1] {
            println!("`{line}` left\n{left}\nand then\n{again}{end}\nnot one of\n{states:#?}");
            return None;
        }
        Some(which == Some(1))
    }
}

/// A small file system in place of a world's home.
struct SmallDisk(std::path::PathBuf);

impl SmallDisk {
    fn under(w: &World) -> Self {
        let size = format!("size={DISK_BYTES}");
        succeed(Command::new("mount").args(["-t", "tmpfs", "-o", &size, "tmpfs"]).arg(w.path("~")));
        Self(w.path("~"))
    }

    fn while_full_but_for(&self, pages: u64, work: impl FnOnce()) {
        let path = self.0.join("ballast");
        let mut ballast = File::create(&path).unwrap();
        let filled = ballast.write_all(&vec![1; DISK_BYTES + 1]);
        assert_eq!(filled.unwrap_err().kind(), ErrorKind::StorageFull);
        ballast.set_len(ballast.metadata().unwrap().len() - pages * PAGE_BYTES).unwrap();
        drop(ballast);
        work();
        fs::remove_file(path).unwrap();
    }
}

impl Drop for SmallDisk {
    fn drop(&mut self) {
        let _ = Command::new("umount").arg("--lazy").arg(&self.0).status();
    }
}

impl Bench {
    pub(super) fn interruptions(&mut self) {
        let (mut killed, mut filled) = (Vec::new(), Vec::new());
        for change in CHANGES {
            let trial = Trial::new(self.fresh_world(), change);
            let mut whole = Default::default();
            trial.attempt(|mut command| {
                let started = Instant::now();
                command.status().unwrap();
                whole = started.elapsed();
            });
            killed.extend((0..KILLS).map(|index| {
                trial.attempt(|mut command| {
                    let mut running = command.spawn().unwrap();
                    std::thread::sleep(whole * (scattered(index) % 1000) as u32 / 1000);
                    running.kill().and(running.wait()).unwrap();
                })
            }));
            let disk = SmallDisk::under(&trial.w);
            filled.extend((0..16).map(|pages| {
                trial.attempt(|mut command| {
                    disk.while_full_but_for(pages, || drop(command.status()))
                })
            }));
        }
        for (title, outcomes) in [("SIGKILL during", killed), ("A full disk during", filled)] {
            let count = |kind| outcomes.iter().filter(|outcome| **outcome == kind).count();
            let [old, new, other] = [Some(false), Some(true), None].map(count);
            let (title, outcome) = (
                format!("{title} add, update, import and approve"),
                format!("{old} old, {new} new, {other} other"),
            );
            self.row([&title, &outcome, "", "", "no other"], other == 0 && old > 0 && new > 0);
        }
    }
}
