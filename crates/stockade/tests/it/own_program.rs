//! A client's entry outlasts the place that Stockade was run from, and a gateway outlasts its file.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};
use stockade_testkit::{Output, World};

use crate::clients::{CURSOR, start};
use crate::{Shorthand, arg, stockade, world};

const COPY: &str = "~/.local/share/stockade/kept-program/stockade";
const RECORD: &str = "~/.local/share/stockade/kept-program/record.json";
const NPX: &str = "~/.npm/_npx/0a1b/node_modules/stockade/bin/stockade";
const CELLAR: &str = "~/brew/Cellar/stockade/0.2.0/bin/stockade";

/// Runs the Stockade at `program`.
fn run(w: &World, program: &str, line: &str) -> Output {
    w.finish(line, w.command(w.path(program)).args(line.split(' ').map(|word| w.expand(word))))
}

fn entry(w: &World, name: &str) -> Value {
    w.read_json(CURSOR)["mcpServers"][name].clone()
}

/// A home whose Cursor starts the copy, after `npx` has connected it.
fn connected_by_npx() -> World {
    let w = world();
    w.link_binary(&stockade(), NPX);
    run(&w, NPX, "connect cursor").ok().says(COPY);
    w
}

#[test]
fn an_entry_never_names_a_cache_or_a_versions_folder() {
    let mut w = world();
    w.set_env("TMPDIR", "[ROOT]/temporary");
    w.write("~/src/stockade/target/CACHEDIR.TAG", "");
    w.write("[ROOT]/uv/CACHEDIR.TAG", "");
    w.add_mock("m", "");
    for folder in [
        "~/.npm/_npx/0a1b/node_modules/stockade/bin",
        "~/.cache/pipx/0a1b/bin",
        "~/Library/Caches/pnpm/dlx/0a1b/node_modules/stockade/bin",
        "~/.bun/install/cache/stockade/bin",
        "[ROOT]/temporary/xfs-0a1b/dlx-1/bin",
        "[ROOT]/uv/archive-v0/0a1b/bin",
        "~/src/stockade/target/release",
        "~/.nvm/versions/node/v22.1.0/bin",
        "~/.nvm/current/bin",
        "~/.fnm/aliases/default/bin",
        "~/.local/state/fnm_multishells/1_2/bin",
        "~/.volta/tools/image/node/22.1.0/bin",
        "~/.local/share/mise/installs/node/latest/bin",
        "~/.pyenv/versions/3.13.1/bin",
        "~/brew/Cellar/stockade/0.2.0/bin",
        "~/Downloads/stockade-0.2.0/bin",
        "~/project/node_modules/stockade/bin",
    ] {
        let program = format!("{folder}/stockade");
        w.link_binary(&stockade(), &program);
        w.set_env("PATH", &format!("{folder}:/usr/bin:/bin"));
        w.write(CURSOR, "{}");
        run(&w, &program, "connect cursor").ok();
        assert_eq!(entry(&w, "stockade")["command"], w.expand(COPY), "{folder}");
        fs::remove_dir_all(w.path(folder)).unwrap();
    }
    start(&w, &entry(&w, "stockade")).pid_of("m");
}

#[test]
fn an_entry_names_a_lasting_path_as_it_is_and_nothing_is_copied() {
    let mut w = world();
    w.set_env("PATH", "~/.nix-profile/bin:/usr/bin:/bin");
    w.write("~/tools/stockade/CACHEDIR.TAG", "");
    w.write("~/tools/stockade/pyvenv.cfg", "");
    for (binary, link, typed) in [
        ("~/.cargo/bin/stockade", None, None),
        ("~/tools/stockade/bin/stockade", None, None),
        (CELLAR, Some("~/brew/bin/stockade"), Some(CELLAR)),
        ("~/npm/lib/node_modules/stockade/bin/stockade", Some("~/npm/bin/stockade"), None),
        ("~/store/0a1b-stockade-0.2.0/bin/stockade", Some("~/.nix-profile/bin/stockade"), None),
    ] {
        w.link_binary(&stockade(), binary);
        if let Some(link) = link {
            w.symlink(link, binary);
        }
        let lasting = link.unwrap_or(binary);
        run(&w, typed.unwrap_or(lasting), "connect cursor").ok();
        assert_eq!(entry(&w, "stockade")["command"], w.expand(lasting));
    }
    assert!(!w.path(COPY).exists());
}

#[test]
fn a_link_on_path_into_a_cache_is_not_trusted() {
    let mut w = world();
    w.link_binary(&stockade(), NPX);
    w.symlink("~/bin/stockade", NPX);
    w.set_env("PATH", "~/bin:/usr/bin:/bin");
    run(&w, "~/bin/stockade", "connect cursor --deny-rule").ok();
    assert_eq!(entry(&w, "stockade")["command"], w.expand(COPY));
    assert!(w.read("~/.cursor/cli-config.json").contains(&w.expand(COPY)));
}

#[test]
fn an_import_by_a_runner_outlasts_its_cache_and_uninstall_leaves_nothing() {
    let w = world();
    let servers = json!({ "mcpServers": { "mine": { "command": w.expand("MOCK") } } });
    w.write(CURSOR, &servers.to_string());
    let before = w.snapshot();
    w.link_binary(&stockade(), NPX);
    run(&w, NPX, "import --dry-run").ok();
    assert!(!w.path(COPY).exists());
    run(&w, NPX, "import -y").ok().says(COPY).says("not on your PATH");
    fs::remove_dir_all(w.path("~/.npm")).unwrap();

    assert_eq!(start(&w, &entry(&w, "mine")).text("echo", arg("hello")), "hello");
    run(&w, COPY, "doctor").ok().says("a copy for clients").never_says("outside Stockade");
    run(&w, COPY, "uninstall -y").ok().says("which `--purge` deletes");
    run(&w, COPY, "uninstall --purge -y").ok().never_says("kept-program");
    // The mock has counted its starts, and a purge rescues what a server has saved.
    fs::remove_dir_all(w.path("~/mcp-server-data")).unwrap();
    assert!(w.snapshot() == before, "{:?}", w.snapshot().keys());
}

#[test]
fn uninstall_deletes_the_copy_unless_an_entry_may_still_start_it() {
    let w = connected_by_npx();
    let by_hand = json!({ "command": w.expand(COPY), "args": ["serve"] });
    w.write("~/.claude.json", &json!({ "mcpServers": { "mine": by_hand } }).to_string());
    run(&w, NPX, "uninstall -y").ok().says("which `--purge` deletes").says("it is in a cache");

    w.write("~/.claude.json", "{}");
    run(&w, NPX, "uninstall --dry-run").ok().says(COPY);
    assert!(w.path(COPY).exists());
    run(&w, NPX, "uninstall -y").ok().says(&format!("Deleted {COPY}"));
    assert!(!w.path(COPY).parent().unwrap().exists());
}

#[test]
fn a_newer_stockade_replaces_the_copy_and_an_older_one_does_not() {
    let w = connected_by_npx();
    let version = env!("CARGO_PKG_VERSION");
    let put_copy_of = |version: &str| {
        let program = "#!/bin/sh\n";
        fs::remove_file(w.path(COPY)).unwrap();
        w.write_script(COPY, program);
        let sha256 = stockade_types::sha256_hex(w.read(COPY));
        w.write(RECORD, &json!({ "version": version, "sha256": sha256 }).to_string());
    };
    put_copy_of("0.1.9");
    w.run("doctor").says("is still 0.1.9").never_says("outside Stockade");
    w.add_mock("m", "");
    run(&w, COPY, "--version").ok().says(version);

    put_copy_of("0.1.9");
    run(&w, NPX, "import -y").ok();
    run(&w, COPY, "--version").ok().says(version);

    put_copy_of("10.0.0");
    w.add_mock("n", "");
    assert_eq!(w.read_json(RECORD)["version"], "10.0.0");
}

#[test]
fn a_changed_copy_counts_as_another_program_until_connect_replaces_it() {
    let w = connected_by_npx();
    run(&w, NPX, "connect cursor").ok().never_says(COPY);
    fs::remove_file(w.path(COPY)).unwrap();
    w.write_script(COPY, "#!/bin/sh\n");
    w.run("doctor").says("is gone or changed").says("outside Stockade");
    run(&w, NPX, "connect cursor").ok().says(COPY);
    assert_eq!(w.path(COPY).metadata().unwrap().permissions().mode() & 0o777, 0o700);
    w.run("doctor").never_says("outside Stockade");
}

#[test]
fn no_entry_is_written_if_the_copy_cannot_be() {
    let w = world();
    w.link_binary(&stockade(), NPX);
    w.write("~/.local/share/stockade/kept-program", "a file in the folder's place");
    run(&w, NPX, "connect cursor").fails_with("no copy could be kept");
    assert!(!w.path(CURSOR).exists());
}

#[test]
fn no_grant_lets_an_addon_replace_the_copy() {
    let w = connected_by_npx();
    w.add_mock("m", "--allow-write ~/");
    let mut client = start(&w, &entry(&w, "stockade"));
    let deleting = |path: &str| arg(format!("rm\n{}", w.expand(path)));
    w.write("~/project/control", "");
    client.call("m__exec", deleting("~/project/control"));
    client.call("m__exec", deleting(COPY));
    assert!(!w.path("~/project/control").exists() && w.path(COPY).exists());
}

#[test]
fn what_a_runner_puts_on_path_is_not_used_for_addons() {
    let mut w = world();
    w.write("~/.cache/uv/0a1b/pyvenv.cfg", "");
    w.place_mock("~/tools/server");
    for (program, added) in [
        (NPX, "~/project/node_modules/.bin"),
        ("~/.cache/uv/0a1b/bin/stockade", "~/.cache/uv/0a1b/bin"),
    ] {
        w.link_binary(&stockade(), program);
        w.write_script(&format!("{added}/server"), "#!/bin/sh\nexit 3\n");
        w.set_env("PATH", &format!("{added}:~/tools:/usr/bin:/bin"));
        w.run("addon add --name m -y -- server").exits(1);
        run(&w, program, "addon add --name m -y -- server").ok();
        w.run("addon remove m -y").ok();
    }
}

#[test]
fn uninstall_names_the_package_manager_that_removes_the_program() {
    let w = world();
    for marker in ["uv/uv-receipt.toml", "pipx/pipx_metadata.json", "env/pyvenv.cfg", "env/bin/pip"]
    {
        w.write(&format!("~/{marker}"), "");
    }
    for (program, command) in [
        (CELLAR, "`brew uninstall stockade`"),
        ("~/npm/lib/node_modules/stockade/bin/stockade", "--prefix [ROOT]/home/npm stockade`"),
        ("~/uv/bin/stockade", "`uv tool uninstall stockade`"),
        ("~/pipx/bin/stockade", "`pipx uninstall stockade`"),
        ("~/env/bin/stockade", "/env/bin/pip uninstall stockade`"),
    ] {
        w.link_binary(&stockade(), program);
        run(&w, program, "uninstall -y").ok().says(command);
    }
}

/// On macOS, a keeper is started by the program's path.
#[cfg(target_os = "linux")]
#[test]
fn a_gateway_starts_addons_after_its_binary_is_replaced_or_deleted() {
    for namespaces in ["on", "bwrap", "off"] {
        let mut w = world();
        w.set_env("STOCKADE_NAMESPACES", namespaces);
        w.add_mock("m", "");
        w.write("~/private", "the planted text");
        // With a second link, the file would not really be gone.
        let binary = w.path("bin/stockade");
        fs::remove_file(&binary).unwrap();
        w.finish("cp", w.command("cp").arg(stockade()).arg(&binary)).ok();
        let mut client = w.serve("");
        let first = client.pid_of("m");

        fs::remove_file(&binary).unwrap();
        client.call("m__crash", arg(""));
        let second = client.pid_of("m");
        w.write_script("bin/stockade", "#!/bin/sh\nexit 1\n");
        client.call("m__crash", arg(""));
        assert!(first != second && second != client.pid_of("m"));
        client.refused("m__read", arg(w.expand("~/private")), "os error");
    }
}
