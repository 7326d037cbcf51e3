//! The tests of confinement again: at each older Landlock ABI, under `bwrap`, and without user namespaces.

use std::process::Command;

use stockade_testkit::{User, World};

use super::kit::{Kit, Python};
use crate::system::require;

/// The filters for the binary's tests of confinement.
const SANDBOX: &str = "confinement:: grants:: egress:: secrets:: denials:: pin:: run:: \
    no_process_outlives plugins::network_and_writes plugins::the_timeout";
const ORACLES: &str = "oracles::runtime::";
/// `bwrap` cannot limit programs, goes on showing a file that was replaced, leaves no survivor,
/// does not nest, and words the transcript of denials differently.
pub(super) const NEED_LANDLOCK: &str = "--skip only_listed_programs --skip that_was_replaced \
    --skip a_survivor_of --skip where_no_supervisor --skip inside_another_sandbox --skip never_a_proposal";

fn run(w: &World, command: &mut Command) {
    w.finish("the suite", command).ok().says("test result: ok").never_says("ok. 0 passed");
}

fn ordinary(kit: &Kit) -> World {
    kit.world(*User::each().last().unwrap(), Python::Pip)
}

/// Makes Stockade use each older ABI that `is_wanted` picks, in turn.
pub(super) fn older_abis(kit: &Kit, is_wanted: impl Fn(u64) -> bool) {
    let mut w = ordinary(kit);
    let newest = w.run("doctor --json").json()["kernel"]["landlock_abi"].as_u64().unwrap();
    let abis: Vec<_> = (1..newest).filter(|abi| is_wanted(*abi)).collect();
    assert!(!abis.is_empty(), "this kernel's Landlock ABI, {newest}, leaves no older one to test");
    for abi in abis {
        w.set_env("STOCKADE_LANDLOCK_ABI", &abi.to_string());
        run(&w, w.command("sh").args(["-c", &kit.suite().script(&format!("{SANDBOX} {ORACLES}"))]));
    }
}

pub(super) fn bwrap(kit: &Kit) {
    require("bubblewrap", &["bwrap", "--version"]);
    let mut w = kit.world(User::Current, Python::Uv);
    w.set_env("STOCKADE_LANDLOCK_ABI", "0");
    run(
        &w,
        w.command("sh").args(["-c", &kit.suite().script(&format!("{SANDBOX} {NEED_LANDLOCK}"))]),
    );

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
pub(super) fn without_namespaces(kit: &Kit) {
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
        run(&w, &mut inside(&kit.suite().script(&format!("{SANDBOX} {ORACLES}"))));
        let mut without_landlock =
            inside("STOCKADE_LANDLOCK_ABI=0 [ROOT]/bin/stockade run -- true");
        w.finish("run", &mut without_landlock).exits(125).says("no `bwrap` works");
    }
}
