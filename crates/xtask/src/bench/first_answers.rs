//! How long a real server takes from its start to its first answer, served and run directly.

use std::process::Command;
use std::time::Instant;

use serde_json::{Value, json};
use stockade_testkit::{Client, World};

use super::measure::{medians, micros};
use super::setup::Setup;
use super::table::{Table, Target};
use crate::system::{registry_settings, require};

const ROUNDS: usize = 41;

pub(super) fn run(setup: &Setup, table: &mut Table) {
    require("npm", &["npm", "--version"]);
    for (title, addon, tool, arguments) in [
        ("A Node server's first answer", "filesystem", "list_allowed_directories", json!({})),
        ("A Python server's first answer", "time", "get_current_time", json!({"timezone": "UTC"})),
    ] {
        let mut w = setup.fresh_world();
        w.env.extend(registry_settings());
        w.env.extend(std::env::var("PATH").map(|path| ("PATH".to_owned(), path)));
        w.run(&format!("addon add {addon} -y")).ok();
        let rounds = (0..ROUNDS).map(|_| {
            [
                millis_to_answer(w.stockade("serve"), &format!("{addon}__{tool}"), &arguments),
                millis_to_answer(direct_command(&w), tool, &arguments),
            ]
        });
        table.compare(title, medians(rounds), "ms", "run directly", Target::AtMost(1.05));
    }
}

/// Runs the code that was installed for the world's one addon, on the same interpreter.
fn direct_command(w: &World) -> Command {
    let config: toml_edit::DocumentMut = w.read("~/.config/stockade/config.toml").parse().unwrap();
    let entry = &config["gateway"]["servers"][0];
    let mut command = w.command(entry["interpreter"].as_str().unwrap());
    command.arg(entry["command"].as_str().unwrap());
    for argument in entry.get("args").and_then(|args| args.as_array()).into_iter().flatten() {
        command.arg(w.expand(&argument.as_str().unwrap().replace("{workspace}", "~/project")));
    }
    command
}

fn millis_to_answer(server: Command, tool: &str, arguments: &Value) -> f64 {
    let started = Instant::now();
    let mut client = Client::start(server);
    client.initialize();
    client.text(tool, arguments.clone());
    let elapsed = started.elapsed();
    // A server that was still ending would slow the next round.
    client.close();
    micros(elapsed) / 1000.0
}
