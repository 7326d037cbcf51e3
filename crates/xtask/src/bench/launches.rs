//! How long a confined program takes to start, beside `bwrap`.

use std::time::Instant;

use super::driver::Driver;
use super::measure::{medians, micros, micros_to_run};
use super::setup::Setup;
use super::table::{Table, Target};

const ROUNDS: usize = 200;

pub(super) const BWRAP: &[&str] = &[
    "bwrap",
    "--unshare-all",
    "--ro-bind",
    "/",
    "/",
    "--dev",
    "/dev",
    "--proc",
    "/proc",
    "/bin/true",
];

pub(super) fn run(setup: &Setup, table: &mut Table) {
    let mut gateway = setup.start_gateway();
    let rounds = (0..ROUNDS).map(|_| time_each_launch(setup, &mut gateway));
    let [run, bwrap, first_call, plugin, oracle] = medians(rounds);
    for (title, times, peer, max_ratio) in [
        ("`stockade run -- /bin/true`", [run, bwrap], "`bwrap`", 1.25),
        ("Start to first answered call", [first_call, bwrap], "`bwrap`", 3.0),
        ("A plugin's tool, `/bin/true`", [plugin, run], "`stockade run`", 1.5),
        ("`oracle run file.non-empty`", [oracle, bwrap], "`bwrap`", 2.0),
    ] {
        table.compare(title, times, "µs", peer, Target::AtMost(max_ratio));
    }
}

fn time_each_launch(setup: &Setup, running_gateway: &mut Driver) -> [f64; 5] {
    let w = &setup.world;
    let plugin = micros(running_gateway.call_plugin("p__true"));

    let mut bwrap_command = w.command(BWRAP[0]);
    bwrap_command.env_remove("PATH").args(&BWRAP[1..]);
    let run = micros_to_run(w.stockade("run -- /bin/true"));
    let bwrap = micros_to_run(bwrap_command);
    let oracle = micros_to_run(w.stockade("oracle run file.non-empty ~/plugin/plugin.toml"));

    let started = Instant::now();
    let mut new_gateway = setup.start_gateway();
    new_gateway.call("");
    let first_call = micros(started.elapsed());

    [run, bwrap, first_call, plugin, oracle]
}
