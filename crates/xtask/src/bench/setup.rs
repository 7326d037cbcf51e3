//! The home, with its addons and its plugin, that the benchmark's parts share.

use stockade_testkit::{User, World};

use super::driver::Driver;
use crate::system::{Build, stockade};

pub(super) const ADDONS: usize = 20;

/// The plugin's blocking hook matches none of the calls that are timed.
const PLUGIN: &str = r#"plugin = { name = "p", version = "1" }
tools = [{ name = "true", command = "/bin/true" }]
hooks.pre_tool_call = { command = "/bin/false", matcher = "other__*" }"#;

pub(super) struct Setup {
    pub(super) world: World,
}

impl Setup {
    /// Installs the echo servers `a0` to `a19`, and the plugin `p`.
    pub(super) fn install() -> Self {
        let mut world = World::new(stockade(Build::Packaged), User::Current);
        world.set_env("BENCH_TOKEN", "a-secret-that-has-to-be-looked-for");
        let grants = "--allow-write ~/project --allow-env BENCH_TOKEN";
        let xtask = xtask_path();
        for index in 0..ADDONS {
            world
                .run(&format!("addon add --name a{index} {grants} -y -- '{xtask}' echo-server"))
                .ok();
        }
        world.write("~/plugin/plugin.toml", PLUGIN);
        world.run("plugin add ~/plugin -y").ok();
        Self { world }
    }

    /// Creates another home, in which nothing is installed.
    pub(super) fn fresh_world(&self) -> World {
        World::new(self.world.path("bin/stockade"), User::Current)
    }

    /// Starts `stockade serve`, with a driver that calls one of the echo servers.
    pub(super) fn start_gateway(&self) -> Driver {
        Driver::start(self.world.stockade("serve"), "a10__echo")
    }

    /// Starts the byte relay, which does the least that any gateway has to do.
    pub(super) fn start_relay(&self) -> Driver {
        let mut relay = self.world.command(xtask_path());
        relay.arg("relay");
        Driver::start(relay, "echo")
    }
}

/// Returns the path of this executable, whose subcommands are the programs in `programs.rs`.
pub(super) fn xtask_path() -> String {
    std::env::current_exe().unwrap().display().to_string()
}
