//! Other gateways and sandboxes, installed once under `target/peers`.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use serde_json::json;

use super::driver::Driver;
use super::{Bench, Target, median, medians, micros, prose, time};
use crate::system::{repository, require, succeed};

const ROUNDS: usize = 5;

const FASTMCP: &str = "import json, sys
from fastmcp.server import create_proxy
create_proxy(json.loads(sys.argv[1])).run(show_banner=False)";

/// Its cache and its rate limit would each falsify the figures.
const MCP_GATEWAY: &str = "server: { host: 127.0.0.1 }
capabilities: { enabled: false }
cache: { enabled: false }
failsafe: { rate_limit: { enabled: false } }
meta_mcp: { warm_start: [echo], surfaced_tools: [{ server: echo, tool: echo }] }
backends: { echo: { command: 'SERVER unruly-server' } }";

fn installed() -> PathBuf {
    let folder = repository().join("target/peers");
    std::fs::create_dir_all(&folder).unwrap();
    for (made, script) in [
        (
            "bin/mcp-gateway",
            "CARGO_PROFILE_RELEASE_LTO=false CARGO_PROFILE_RELEASE_CODEGEN_UNITS=16 \
            cargo install --locked --no-default-features --root . mcp-gateway@2.19.0",
        ),
        ("venv/bin/fastmcp", "python3 -m venv venv && venv/bin/pip install fastmcp==4.2.10"),
        ("node_modules/.bin/srt", "npm install --prefix . @anthropic-ai/sandbox-runtime@0.0.78"),
    ] {
        if !folder.join(made).exists() {
            succeed(Command::new("sh").args(["-c", script]).current_dir(&folder));
        }
    }
    folder
}

impl Bench {
    pub(super) fn peers(&mut self) {
        let folder = installed();
        self.other_gateways(&folder);

        require("socat", &["socat", "-V"]);
        require("ripgrep", &["rg", "--version"]);
        let w = &self.world;
        let times = medians((0..3 * ROUNDS).map(|_| {
            let mut runtime = w.command(folder.join("node_modules/.bin/srt"));
            runtime.arg("/bin/true").env("PATH", std::env::var("PATH").unwrap());
            [w.stockade("run -- /bin/true"), runtime].map(|command| time(command) / 1000.0)
        }));
        self.report("`stockade run -- /bin/true`", times, "ms", "sandbox-runtime", Target::None);
    }

    fn other_gateways(&mut self, folder: &Path) {
        let (w, own) = (self.fresh_world(), std::env::current_exe().unwrap().display().to_string());
        w.run(&format!("addon add --name a -y -- '{own}' unruly-server")).ok();
        w.write("~/project/gw.yaml", &MCP_GATEWAY.replace("SERVER", &own));
        let gateways = || {
            let mut rust = w.command(folder.join("bin/mcp-gateway"));
            rust.args("-c gw.yaml --log-level error serve --stdio".split(' '));
            let mut python = w.command(folder.join("venv/bin/python"));
            let config =
                json!({ "mcpServers": { "echo": { "command": own, "args": ["unruly-server"] } } });
            python.args(["-c", FASTMCP, &config.to_string()]).stderr(Stdio::null());
            python.envs([("FASTMCP_CHECK_FOR_UPDATES", "off"), ("FASTMCP_TELEMETRY_MODE", "off")]);
            [(w.stockade("serve --only a"), 30_000), (rust, 5000), (python, 500)]
        };
        let (small, large) = (prose(100), prose(1 << 20));
        let measure = |(command, calls): (Command, u64)| {
            let started = Instant::now();
            let mut driver = Driver::start(command, "echo");
            driver.call("");
            let first = micros(started.elapsed()) / 1000.0;
            let [small_call, large_call] = [(&small, 300), (&large, 15)].map(|(text, calls)| {
                median((0..calls).map(|_| micros(driver.call(text))).collect())
            });
            [first, small_call, large_call, driver.calls_per_second(&small, 64, calls)]
        };
        let rounds = Vec::from_iter((0..ROUNDS).map(|_| gateways().map(measure)));
        let rows = [
            ("Start to first answered call", "ms"),
            ("100 B call, median", "µs"),
            ("1 MiB call, median", "µs"),
            ("Calls a second, 64 in flight", "/s"),
        ];
        for (side, peer) in [(1, "mcp-gateway"), (2, "fastmcp")] {
            for (row, (title, unit)) in rows.into_iter().enumerate() {
                let pair = medians(rounds.iter().map(|round| [round[0][row], round[side][row]]));
                self.report(title, pair, unit, peer, Target::None);
            }
        }
    }
}
