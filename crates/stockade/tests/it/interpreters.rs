//! Interpreters that live in the user's home. The mock server stands in for each.

use stockade_testkit::World;

use crate::{arg, for_each_user};

/// Installs a script, and then serves the script without the user's PATH, as a desktop client
/// would. Checks which interpreter runs, and which paths can be read.
fn check(mut w: World, shebang: &str, interpreter: &str, readable: &[&str], closed: &[&str]) {
    for path in readable.iter().chain(closed) {
        w.write(path, "text");
    }
    w.write_script("~/tools/server", &format!("#!{shebang}\n"));
    w.run("addon add --name s -y -- ~/tools/server").ok();
    w.set_env("PATH", "/nowhere");
    let mut client = w.serve("");
    assert_eq!(client.text("s__args", arg("")), w.expand(&format!("{interpreter}|~/tools/server")));
    for path in readable {
        client.text("s__read", arg(w.expand(path)));
    }
    for path in closed {
        client.refused("s__read", arg(w.expand(path)), "Permission denied");
    }
}

#[test]
fn nvm_keeps_the_node_that_was_chosen_at_install() {
    for_each_user(|mut w| {
        w.place_mock("~/.nvm/versions/node/v18.0.0/bin/node");
        w.place_mock("~/.nvm/versions/node/v22.1.0/bin/node");
        w.set_env("PATH", "~/.nvm/versions/node/v22.1.0/bin:~/.nvm/versions/node/v18.0.0/bin");
        let closed = [
            "~/.nvm/versions/node/v18.0.0/lib/x",
            "~/.nvm/versions/node/v22.1.0/etc/npmrc",
            "~/tools/other",
        ];
        let node = "~/.nvm/versions/node/v22.1.0/bin/node";
        check(w, "/usr/bin/env node", node, &["~/.nvm/versions/node/v22.1.0/lib/x"], &closed);
    });
}

#[test]
fn a_uv_environment_works_through_its_chain_of_links() {
    for_each_user(|w| {
        let pythons = "~/.local/share/uv/python";
        w.place_mock(&format!("{pythons}/cpython-3.12.4/bin/python3.12"));
        w.symlink(&format!("{pythons}/cpython-3.12"), "cpython-3.12.4");
        w.symlink("~/app/.venv/bin/python", &format!("{pythons}/cpython-3.12/bin/python3.12"));
        let library = format!("{pythons}/cpython-3.12/lib/python3.12/os.py");
        let readable = ["~/app/.venv/pyvenv.cfg", "~/app/.venv/lib/site.py", &library];
        let closed = ["~/app/.env", "~/app/.venv/notes", "~/.local/share/uv/credentials"];
        check(w, "~/app/.venv/bin/python", "~/app/.venv/bin/python", &readable, &closed);
    });
}

#[test]
fn a_pyenv_shim_is_resolved_to_its_version() {
    for_each_user(|mut w| {
        let python = "~/.pyenv/versions/3.11.7/bin/python3";
        w.place_mock(python);
        w.write_script("~/.pyenv/shims/python3", &format!("#!/bin/sh\necho {python}\n"));
        w.set_env("PATH", "~/.pyenv/shims:/usr/bin:/bin");
        let readable = ["~/.pyenv/versions/3.11.7/lib/libpython3.11.so"];
        check(w, "/usr/bin/env python3", python, &readable, &["~/.pyenv/version"]);
    });
}

#[test]
fn homebrew_brings_the_libraries_of_other_formulae() {
    for_each_user(|mut w| {
        w.place_mock("~/.linuxbrew/Cellar/node/22.1.0/bin/node");
        w.symlink("~/.linuxbrew/bin/node", "../Cellar/node/22.1.0/bin/node");
        w.set_env("PATH", "~/.linuxbrew/bin");
        let readable = ["~/.linuxbrew/Cellar/icu4c/74/lib/libicu.so", "~/.linuxbrew/lib/ld.so"];
        check(w, "/usr/bin/env node", "~/.linuxbrew/bin/node", &readable, &["~/.linuxbrew/var/db"]);
    });
}

#[test]
fn an_interpreter_in_dot_local_does_not_open_all_of_it() {
    for_each_user(|w| {
        w.place_mock("~/.local/bin/python3");
        let closed = ["~/.local/share/keyrings/login", "~/.local/lib/other"];
        check(
            w,
            "~/.local/bin/python3",
            "~/.local/bin/python3",
            &["~/.local/lib/python3.12/os.py"],
            &closed,
        );
    });
}

#[test]
fn an_addon_cannot_point_its_interpreter_at_another_folder() {
    for_each_user(|w| {
        for root in ["~/project/.venv", "~/.private/app"] {
            w.place_mock(&format!("{root}/bin/python"));
            w.write(&format!("{root}/pyvenv.cfg"), "");
            w.write(&format!("{root}/lib/code.py"), "");
        }
        w.write_script("~/project/server", "#!~/project/.venv/bin/python\n");
        w.run("addon add --name s -y --allow-write ~/project -- ./server").ok();
        w.run("call s__read text=.venv/lib/code.py").ok();
        let private = "call s__read text=~/.private/app/lib/code.py";
        w.write_script("~/project/server", "#!~/.private/app/bin/python\n");
        w.run(private).fails_with("Permission denied");
        w.run("run --allow-write . -- sh -c 'mv .venv old && ln -s ~/.private/app .venv'").ok();
        w.run(private).fails_with("Permission denied");
    });
}
