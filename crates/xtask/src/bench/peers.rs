//! Other gateways and sandboxes, installed once under `target/peers`.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use serde_json::json;
use stockade_testkit::World;

use super::driver::Driver;
use super::inputs::prose;
use super::measure::{medians, micros, micros_to_run};
use super::setup::{Setup, xtask_path};
use super::table::{Table, Target};
use crate::system::{repository, require, succeed};

const ROUNDS: usize = 5;

const FASTMCP: &str = "import json, sys
from fastmcp.server import create_proxy
create_proxy(json.loads(sys.argv[1])).run(show_banner=False)";

/// The config of mcp-gateway. The cache and the rate limit are off, since each would falsify the
/// figures.
const MCP_GATEWAY: &str = "server: { host: 127.0.0.1 }
capabilities: { enabled: false }
cache: { enabled: false }
failsafe: { rate_limit: { enabled: false } }
meta_mcp: { warm_start: [echo], surfaced_tools: [{ server: echo, tool: echo }] }
backends: { echo: { command: 'SERVER unruly-server' } }";

/// The title and the unit of each figure that [`measure_gateway`] returns.
const ROWS: [(&str, &str); 4] = [
    ("Start to first answered call", "ms"),
    ("100 B call, median", "µs"),
    ("1 MiB call, median", "µs"),
    ("Calls a second, 64 in flight", "/s"),
];

pub(super) fn run(setup: &Setup, table: &mut Table) {
    let folder = install_peers();
    compare_gateways(&setup.fresh_world(), &folder, table);
    compare_sandboxes(&setup.world, &folder, table);
}

/// Installs each peer that is missing, and returns their folder.
fn install_peers() -> PathBuf {
    let folder = repository().join("target/peers");
    std::fs::create_dir_all(&folder).unwrap();
    for (program, script) in [
        (
            "bin/mcp-gateway",
            "CARGO_PROFILE_RELEASE_LTO=false CARGO_PROFILE_RELEASE_CODEGEN_UNITS=16 \
            cargo install --locked --no-default-features --root . mcp-gateway@2.19.0",
        ),
        ("venv/bin/fastmcp", "python3 -m venv venv && venv/bin/pip install fastmcp==4.2.10"),
        ("node_modules/.bin/srt", "npm install --prefix . @anthropic-ai/sandbox-runtime@0.0.78"),
    ] {
        if !folder.join(program).exists() {
            succeed(Command::new("sh").args(["-c", script]).current_dir(&folder));
        }
    }
    folder
}

fn compare_sandboxes(w: &World, folder: &Path, table: &mut Table) {
    require("socat", &["socat", "-V"]);
    require("ripgrep", &["rg", "--version"]);
    let times = medians((0..3 * ROUNDS).map(|_| {
        let mut runtime = w.command(folder.join("node_modules/.bin/srt"));
        runtime.arg("/bin/true").env("PATH", std::env::var("PATH").unwrap());
        [w.stockade("run -- /bin/true"), runtime].map(|command| micros_to_run(command) / 1000.0)
    }));
    table.compare("`stockade run -- /bin/true`", times, "ms", "sandbox-runtime", Target::None);
}

fn compare_gateways(w: &World, folder: &Path, table: &mut Table) {
    let xtask = xtask_path();
    w.run(&format!("addon add --name a -y -- '{xtask}' unruly-server")).ok();
    w.write("~/project/gw.yaml", &MCP_GATEWAY.replace("SERVER", &xtask));

    let texts = Texts { small: prose(100), large: prose(1 << 20) };
    let mut stockade = Vec::new();
    let mut mcp_gateway = Vec::new();
    let mut fastmcp = Vec::new();
    for _ in 0..ROUNDS {
        stockade.push(measure_gateway(w.stockade("serve --only a"), &texts, 30_000));
        mcp_gateway.push(measure_gateway(mcp_gateway_command(w, folder), &texts, 5000));
        fastmcp.push(measure_gateway(fastmcp_command(w, folder), &texts, 500));
    }

    let stockade = medians(stockade.into_iter());
    for (peer, rounds) in [("mcp-gateway", mcp_gateway), ("fastmcp", fastmcp)] {
        let other = medians(rounds.into_iter());
        for (row, (title, unit)) in ROWS.into_iter().enumerate() {
            table.compare(title, [stockade[row], other[row]], unit, peer, Target::None);
        }
    }
}

fn mcp_gateway_command(w: &World, folder: &Path) -> Command {
    let mut command = w.command(folder.join("bin/mcp-gateway"));
    command.args("-c gw.yaml --log-level error serve --stdio".split(' '));
    command
}

fn fastmcp_command(w: &World, folder: &Path) -> Command {
    let server = json!({ "command": xtask_path(), "args": ["unruly-server"] });
    let config = json!({ "mcpServers": { "echo": server } });
    let mut command = w.command(folder.join("venv/bin/python"));
    command.args(["-c", FASTMCP, &config.to_string()]).stderr(Stdio::null());
    command.envs([("FASTMCP_CHECK_FOR_UPDATES", "off"), ("FASTMCP_TELEMETRY_MODE", "off")]);
    command
}

struct Texts {
    small: String,
    large: String,
}

/// Takes the figures of [`ROWS`]. The rate is measured over `rate_calls` calls, so that a slower
/// gateway can be given fewer.
fn measure_gateway(command: Command, texts: &Texts, rate_calls: u64) -> [f64; 4] {
    let started = Instant::now();
    let mut driver = Driver::start(command, "echo");
    driver.call("");
    let first_call = micros(started.elapsed()) / 1000.0;
    let small_call = driver.median_call_micros(&texts.small, 300);
    let large_call = driver.median_call_micros(&texts.large, 15);
    let rate = driver.calls_per_second(&texts.small, 64, rate_calls);
    [first_call, small_call, large_call, rate]
}
