//! One installed server, and the modes in which a check runs it.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;
use stockade_testkit::{User, World};
use tempfile::TempDir;

use super::session::Session;
use crate::e2e::isolated_network::IsolatedNetwork;
use crate::e2e::kit::{Kit, Python};

/// The variables that remain once the package registries' settings are no longer needed.
const CLEAN_ENVIRONMENT: &[&str] = &["HOME", "PATH", "USER", "DBUS_SESSION_BUS_ADDRESS"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    /// The control, which runs the installed server without Stockade.
    Direct,
    Namespaces,
    Bubblewrap,
    NoNamespaces,
}

impl Mode {
    pub(super) const ALL: [Self; 4] =
        [Self::Direct, Self::Namespaces, Self::Bubblewrap, Self::NoNamespaces];
    pub(super) const CONFINED: [Self; 3] = [Self::Namespaces, Self::Bubblewrap, Self::NoNamespaces];
}

pub(super) struct Subject {
    pub(super) w: World,
    name: &'static str,
    mode: Mode,
    outside_tmp: TempDir,
}

impl Subject {
    /// Installs a server for an ordinary user. `words` are the source, the flags and the arguments.
    pub(super) fn install(kit: &Kit, name: &'static str, words: &str) -> Self {
        let w = kit.world(User::Ordinary, Python::Uv);
        // The install needs this machine's network, so the server must not start yet.
        w.run(&format!("addon add --name {name} --no-verify -y {words}")).ok();
        let outside_tmp = TempDir::with_prefix_in("stockade-private-", "/var/tmp").unwrap();
        fs::set_permissions(&outside_tmp, Permissions::from_mode(0o755)).unwrap();
        Self { w, name, mode: Mode::Namespaces, outside_tmp }
    }

    /// Writes a file that only Landlock keeps from the server. The world's home is in `/tmp`, which
    /// namespaces hide as a whole.
    pub(super) fn plant_outside_tmp(&self, name: &str, content: &str) -> PathBuf {
        self.w.write(self.outside_tmp.path().join(name).to_str().unwrap(), content)
    }

    /// Runs `work` where only loopback exists, since real servers contact their makers.
    pub(super) fn offline(mut self, work: impl FnOnce(&mut Self) + Send) {
        self.w.env.retain(|name, _| CLEAN_ENVIRONMENT.contains(&name.as_str()));
        IsolatedNetwork::enter(&[], |_| work(&mut self));
    }

    /// Chooses how the server starts from now on.
    pub(super) fn set_mode(&mut self, mode: Mode) {
        self.mode = mode;
        match mode {
            Mode::Direct | Mode::Namespaces => drop(self.w.env.remove("STOCKADE_NAMESPACES")),
            Mode::Bubblewrap => self.w.set_env("STOCKADE_NAMESPACES", "bwrap"),
            Mode::NoNamespaces => self.w.set_env("STOCKADE_NAMESPACES", "off"),
        }

        // A machine without namespaces would otherwise run one mode three times, and pass.
        let info = self.info();
        let controls = info["enforcement"]["controls"].as_array().unwrap();
        let namespaces = controls.iter().find(|row| row["control"] == "namespaces").unwrap();
        assert_eq!(namespaces["state"] == "enforced", mode != Mode::NoNamespaces, "{namespaces}");
        let is_by_bwrap = namespaces["detail"].as_str().unwrap().contains("bwrap");
        assert_eq!(is_by_bwrap, mode == Mode::Bubblewrap, "{namespaces}");
    }

    pub(super) fn start(&self) -> Session {
        if self.mode == Mode::Direct {
            return Session::start(self.direct_command(), String::new());
        }
        Session::start(self.w.stockade("serve"), format!("{}__", self.name))
    }

    /// The command that Stockade would confine.
    pub(super) fn direct_command(&self) -> Command {
        let entry = &self.info()["server"];
        let mut words = vec![&entry["interpreter"], &entry["command"]];
        words.extend(entry["args"].as_array().into_iter().flatten());
        let words: Vec<_> = words.into_iter().filter_map(Value::as_str).collect();

        let mut command = self.w.command(self.w.expand(words[0]));
        command.args(words[1..].iter().map(|word| self.w.expand(word)));
        for (name, value) in entry["env"].as_object().into_iter().flatten() {
            command.env(name, self.w.expand(value.as_str().unwrap()));
        }
        command
    }

    fn info(&self) -> Value {
        self.w.run(&format!("addon info {} --json", self.name)).ok().json()
    }
}

/// An assertion's own message names neither the mode nor what the server logged.
impl Drop for Subject {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let log = self.w.run(&format!("addon logs {} -n 40", self.name));
            println!("{} failed in the mode {:?}\n{log}", self.name, self.mode);
        }
    }
}
