//! Commands that change state, ended by SIGKILL or by a full disk.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::json;
use stockade_testkit::World;

use super::inputs::pseudo_random;
use super::setup::Setup;
use super::table::{Row, Table};
use crate::system::succeed;

const KILLS: usize = 200;
const CLIENT_FILE: &str = "~/.cursor/mcp.json";
const PAGE_BYTES: u64 = 4096;
const DISK_BYTES: usize = 2 << 20;
/// A command is tried with every number of free pages below this.
const MAX_FREE_PAGES: u64 = 16;

/// A command that changes state.
struct Change {
    line: &'static str,
    /// Creates the state that the command starts from.
    prepare: fn(&World),
}

const CHANGES: [Change; 4] = [
    Change { line: "addon add ~/src/m -y", prepare: prepare_add },
    Change { line: "addon update m -y", prepare: prepare_update },
    Change { line: "import -y", prepare: prepare_import },
    Change { line: "addon approve m -y", prepare: prepare_approve },
];

pub(super) fn run(setup: &Setup, table: &mut Table) {
    let mut after_kill = Vec::new();
    let mut after_full_disk = Vec::new();
    for change in CHANGES {
        let trial = Trial::new(setup.fresh_world(), change);
        after_kill.extend(kill_at_random_moments(&trial));
        after_full_disk.extend(run_on_full_disk(&trial));
    }
    print_row(table, "SIGKILL", &after_kill);
    print_row(table, "A full disk", &after_full_disk);
}

fn kill_at_random_moments(trial: &Trial) -> Vec<Outcome> {
    let mut full_duration = Duration::ZERO;
    trial.attempt(|mut command| {
        let started = Instant::now();
        command.status().unwrap();
        full_duration = started.elapsed();
    });
    let mut outcomes = Vec::new();
    for index in 0..KILLS {
        let delay = full_duration * (pseudo_random(index) % 1000) as u32 / 1000;
        outcomes.push(trial.attempt(|mut command| {
            let mut running = command.spawn().unwrap();
            std::thread::sleep(delay);
            running.kill().unwrap();
            running.wait().unwrap();
        }));
    }
    outcomes
}

fn run_on_full_disk(trial: &Trial) -> Vec<Outcome> {
    let disk = SmallDisk::mount_as_home(&trial.w);
    let mut outcomes = Vec::new();
    for free_pages in 0..MAX_FREE_PAGES {
        outcomes.push(trial.attempt(|mut command| {
            disk.with_free_pages(free_pages, || {
                // The command may fail. Only the state that the command leaves is judged.
                let _ = command.status();
            });
        }));
    }
    outcomes
}

fn print_row(table: &mut Table, interruption: &str, outcomes: &[Outcome]) {
    let count = |wanted| outcomes.iter().filter(|outcome| **outcome == wanted).count();
    let old = count(Outcome::StateBefore);
    let new = count(Outcome::StateAfter);
    let other = count(Outcome::Broken);
    table.print(Row {
        measure: &format!("{interruption} during add, update, import and approve"),
        stockade: &format!("{old} old, {new} new, {other} other"),
        target: "no other",
        // Unless both states occur, the interruptions did not span the moment of the change.
        is_missed: other > 0 || old == 0 || new == 0,
        ..Row::default()
    });
}

fn prepare_add(w: &World) {
    write_manifest(w, "1.0.0");
}

fn prepare_update(w: &World) {
    write_manifest(w, "1.0.0");
    w.run("addon add ~/src/m -y").ok();
    write_manifest(w, "2.0.0");
}

fn prepare_import(w: &World) {
    let entry =
        json!({ "command": "MOCK", "args": ["--bare"], "env": { "A_TOKEN": "walnut-7731" } });
    w.write(CLIENT_FILE, &json!({ "mcpServers": { "m": entry } }).to_string());
}

fn prepare_approve(w: &World) {
    w.add_fixture("m", "--allow-read ~/project -- --offer=~/project/offer.json");
    let tool = json!({ "name": "added", "inputSchema": { "type": "object" } });
    w.write("~/project/offer.json", &json!({ "tools": [tool] }).to_string());
    w.run("call m__echo").ok();
}

fn write_manifest(w: &World, version: &str) {
    let wiring = format!("command = 'MOCK'\nargs = ['--bare', '--tool=v{}']", &version[..1]);
    w.write(
        "~/src/m/stockade-addon.toml",
        &format!(
            "[addon]\nname = 'm'\nversion = '{version}'\n[mcp]\n{wiring}\n[capabilities]\nread = []"
        ),
    );
}

/// Describes all the state that a user would notice. An import counts as done once the client's
/// file names the addon.
fn state(w: &World) -> String {
    let client = fs::read_to_string(w.path(CLIENT_FILE)).unwrap_or_default();
    let checks = ["addon verify", "log verify"].map(|line| w.run(line).status);
    if !client.is_empty() && !client.contains("--only") {
        return format!("{checks:?} {client}");
    }
    let config = fs::read_to_string(w.path("~/.config/stockade/config.toml")).unwrap_or_default();
    format!("{checks:?} {client} {config} {}", w.run("tools --json"))
}

/// What an interrupted command left.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Outcome {
    StateBefore,
    StateAfter,
    /// Any other state was left, or running the command again did not complete the change.
    Broken,
}

/// One change, which can be made again and again from the same start.
struct Trial {
    w: World,
    line: &'static str,
    before: String,
    after: String,
}

impl Trial {
    fn new(w: World, change: Change) -> Self {
        w.write("~/project/offer.json", r#"{"tools": []}"#);
        (change.prepare)(&w);
        let before = state(&w);
        succeed(Command::new("cp").arg("-a").args([w.path("~"), w.path("saved")]));
        w.run(change.line).ok();
        let after = state(&w);
        assert_ne!(before, after);
        Self { w, line: change.line, before, after }
    }

    /// Restores the home, lets `interrupt` run the command, and then runs the command to its end.
    fn attempt(&self, interrupt: impl FnOnce(Command)) -> Outcome {
        let Self { w, line, before, after } = self;
        let reset = "find home -mindepth 1 -delete && cp -a saved/. home";
        succeed(Command::new("sh").args(["-c", reset]).current_dir(w.path("[ROOT]")));
        let mut command = w.stockade(line);
        command.stdout(Stdio::null()).stderr(Stdio::null());
        interrupt(command);

        let left = state(w);
        let again = w.run(line);
        let end = state(w);
        if end == *after && left == *before {
            Outcome::StateBefore
        } else if end == *after && left == *after {
            Outcome::StateAfter
        } else {
            let states = [before, after];
            println!("`{line}` left\n{left}\nand then\n{again}{end}\nnot one of\n{states:#?}");
            Outcome::Broken
        }
    }
}

/// A small file system in place of a world's home.
struct SmallDisk(PathBuf);

impl SmallDisk {
    fn mount_as_home(w: &World) -> Self {
        let size = format!("size={DISK_BYTES}");
        succeed(Command::new("mount").args(["-t", "tmpfs", "-o", &size, "tmpfs"]).arg(w.path("~")));
        Self(w.path("~"))
    }

    /// Runs `work` while a file fills all of the disk but this many pages.
    fn with_free_pages(&self, pages: u64, work: impl FnOnce()) {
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
