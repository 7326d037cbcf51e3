//! Projects that use one name for different addons, and what their files and locks tell a colleague.

mod aliases;
mod colleague;
mod importing;

use stockade_testkit::{Output, World};

use crate::entry;

fn git(w: &World, folder: &str, line: &str) -> Output {
    let mut command = w.command("git");
    command.args(["-c", "user.name=Tests", "-c", "user.email=tests@example.org"]);
    command.args(w.expand(line).split(' ')).current_dir(w.mkdir(folder));
    w.finish(line, &mut command).ok()
}

fn run_in(w: &World, folder: &str, line: &str) -> Output {
    w.finish(line, w.stockade(line).current_dir(w.mkdir(folder)))
}

/// An entry whose tool `env` says the entry's name for `WHO`.
fn named(name: &str, keys: &str) -> String {
    entry(name, &format!("env = {{ WHO = 'is-{name}.' }}\n{keys}"))
}

/// An entry that is `memory` in one folder.
fn aliased(name: &str, folder: &str, keys: &str) -> String {
    named(name, &format!("alias = 'memory'\nworkspaces = ['{folder}']\n{keys}"))
}
