//! The tests of confinement again: at each older Landlock ABI, under `bwrap`, and without user namespaces.

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;

use stockade_testkit::{User, World, build_rogue, build_test, cargo_build};
use tempfile::TempDir;

use super::kit::{Kit, Python};
use crate::system::{repository, require, stockade, succeed};

/// What is run of the binary's own tests.
const SANDBOX: &str = "confinement:: grants:: egress:: secrets:: denials:: pin:: run:: \
    no_process_outlives plugins::network_and_writes plugins::the_timeout";
const ORACLES: &str = "oracles::runtime::";
/// `bwrap` cannot limit programs, goes on showing a file that was replaced, leaves no survivor,
/// does not nest, and words the transcript of denials differently.
pub(super) const NEED_LANDLOCK: &str = "--skip only_listed_programs --skip that_was_replaced \
    --skip a_survivor_of --skip where_no_supervisor --skip inside_another_sandbox --skip never_a_proposal";

/// The test programs, and all that they start, in a folder that every user can enter.
pub(super) struct Suite(TempDir);

impl Suite {
    pub(super) fn build() -> Self {
        let folder = tempfile::Builder::new().prefix("stockade-suite-").tempdir().unwrap();
        std::fs::set_permissions(&folder, PermissionsExt::from_mode(0o755)).unwrap();
        let helpers =
            ["stockade-mock", "stockade-caller"].map(|name| (name, cargo_build(name, "dev")));
        let tests = ["it", "kernel"].map(|name| (name, build_test(name)));
        for (name, built) in [("stockade", stockade()), ("rogue-oracle", build_rogue())]
            .into_iter()
            .chain(helpers)
            .chain(tests)
        {
            succeed(Command::new("cp").arg(built).arg(folder.path().join(name)));
        }
        let snapshots = "crates/stockade/tests/it/snapshots";
        succeed(
            Command::new("cp")
                .args(["-r", "--parents", snapshots])
                .arg(folder.path())
                .current_dir(repository()),
        );
        Self(folder)
    }

    pub(super) fn folder(&self) -> PathBuf {
        self.0.path().to_owned()
    }

    /// A shell command that runs the system call tests, and those of `filters`.
    pub(super) fn script(&self, filters: &str) -> String {
        let folder = self.folder().display().to_string();
        format!(
            "cd {folder} && export STOCKADE_TEST_BINARIES=$PWD INSTA_WORKSPACE_ROOT=$PWD INSTA_UPDATE=no && ./kernel -q && ./it -q {filters}"
        )
    }
}

fn run(w: &World, command: &mut Command) {
    w.finish("the suite", command).ok().says("test result: ok").never_says("ok. 0 passed");
}

fn ordinary(kit: &Kit) -> World {
    kit.world(*User::each().last().unwrap(), Python::Pip)
}

pub(super) fn older_abis(kit: &Kit, suite: &Suite) {
    let mut w = ordinary(kit);
    let newest = w.run("doctor --json").json()["kernel"]["landlock_abi"].as_u64().unwrap();
    for abi in 1..newest {
        w.set_env("STOCKADE_LANDLOCK_ABI", &abi.to_string());
        run(&w, w.command("sh").args(["-c", &suite.script(&format!("{SANDBOX} {ORACLES}"))]));
    }
}

pub(super) fn bwrap(kit: &Kit, suite: &Suite) {
    require("bubblewrap", &["bwrap", "--version"]);
    let mut w = kit.world(User::Current, Python::Uv);
    w.set_env("STOCKADE_LANDLOCK_ABI", "0");
    run(&w, w.command("sh").args(["-c", &suite.script(&format!("{SANDBOX} {NEED_LANDLOCK}"))]));

    w.run("try").ok().says("The sandbox held");
    // In there `/var/tmp` is read-only, and the variable that turns Landlock off is not set.
    w.run("run -- [ROOT]/bin/stockade run -- true").ok();
    w.write("~/project/a.txt", "the text");
    w.run("oracle run file.non-empty a.txt").fails_with("not enough for an oracle");
    w.write(
        "~/m/stockade-addon.toml",
        "[addon]\nname = 'm'\n[mcp]\ncommand = 'MOCK'\n[capabilities]\nenforce_exec = true",
    );
    w.run("addon add ~/m -y").fails_with("`enforce_exec` needs Landlock");
    w.run("addon add filesystem -y").ok().says("granted paths only (bwrap)");
    w.run("call filesystem__read_text_file path=a.txt").ok().says("the text");
    w.run("addon add time -y").ok();
    w.run("call time__get_current_time timezone=Asia/Tokyo").ok().says("+09:00");
}

/// Ubuntu lets a user namespace be made, and then refuses its use. A masked `/proc` does the same.
pub(super) fn without_namespaces(kit: &Kit, suite: &Suite) {
    require("bubblewrap", &["bwrap", "--version"]);
    let w = ordinary(kit);
    for denial in [&["--disable-userns"][..], &["--ro-bind", "/dev/null", "/proc/kallsyms"]] {
        let inside = |script: &str| {
            let mut bwrap = w.command("bwrap");
            bwrap.args(["--unshare-user", "--dev-bind", "/", "/"]).args(denial).args([
                "sh",
                "-c",
                &w.expand(script),
            ]);
            bwrap
        };
        run(&w, &mut inside(&suite.script(&format!("{SANDBOX} {ORACLES}"))));
        let mut without_landlock =
            inside("STOCKADE_LANDLOCK_ABI=0 [ROOT]/bin/stockade run -- true");
        w.finish("run", &mut without_landlock).exits(125).says("no `bwrap` works");
    }
}
