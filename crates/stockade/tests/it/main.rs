//! Tests through the real binary. They need nothing but Rust and a POSIX shell.

#![allow(clippy::unwrap_used, clippy::panic, reason = "test code")]

mod confinement;
mod docs;
mod gateway;
mod grants;
mod install;
mod interpreters;
mod lifecycle;
mod manifest;
mod packages;
mod pin;
mod run;
mod trial;

use serde_json::{Value, json};
use stockade_testkit::{Output, User, World};

const CONFIG: &str = "~/.config/stockade/config.toml";
const ADDONS: &str = "~/.local/share/stockade/addons";

fn world() -> World {
    World::new(env!("CARGO_BIN_EXE_stockade"), User::Current)
}

fn for_each_user(test: impl Fn(World)) {
    User::each()
        .into_iter()
        .for_each(|user| test(World::new(env!("CARGO_BIN_EXE_stockade"), user)));
}

/// The mock's one argument.
fn arg(text: impl ToString) -> Value {
    json!({ "text": text.to_string() })
}

trait Shorthand {
    /// Installs the mock server. `more` is grants, and may go on with `--` and its arguments.
    fn add_mock(&self, name: &str, more: &str) -> Output;
    /// Writes a config with the gateway on and these entries.
    fn configure(&self, entries: &str);
    /// Writes `~/src/NAME/stockade-addon.toml`, going on from inside `[addon]`.
    fn manifest(&self, name: &str, rest: &str);
    fn edit(&self, path: &str, from: &str, to: &str);
}

impl Shorthand for World {
    #[track_caller]
    fn add_mock(&self, name: &str, more: &str) -> Output {
        let (flags, arguments) = more.split_once("-- ").unwrap_or((more, ""));
        self.run(&format!("addon add --name {name} -y {flags} -- MOCK {arguments}")).ok()
    }

    fn configure(&self, entries: &str) {
        self.write(CONFIG, &format!("[gateway]\nenabled = true\n{entries}"));
    }

    fn manifest(&self, name: &str, rest: &str) {
        self.write(
            &format!("~/src/{name}/stockade-addon.toml"),
            &format!("[addon]\nname = \"{name}\"\n{rest}"),
        );
    }

    #[track_caller]
    fn edit(&self, path: &str, from: &str, to: &str) {
        let text = self.read(path);
        assert!(text.contains(from), "no `{from}` in {text}");
        // Replaced whole, so that a running gateway never sees it half written.
        let draft = self.write("~/draft", &text.replacen(from, to, 1));
        std::fs::rename(draft, self.path(path)).unwrap();
    }
}

/// A hand-written entry for the mock server, with no grants. `keys` go before its capabilities.
fn entry(name: &str, keys: &str) -> String {
    format!(
        "[[gateway.servers]]\nname = '{name}'\ncommand = 'MOCK'\n{keys}\n[gateway.servers.capabilities]\nread = []\n"
    )
}
