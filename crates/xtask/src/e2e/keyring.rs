//! Secrets in a real keyring, on a private D-Bus.

use std::fs::File;
use std::process::{Child, Stdio};

use stockade_testkit::{User, World, eventually};

use super::kit::{Kit, Python};
use crate::system::require;

const VALUE: &str = "walnut-7731-marmalade";

/// A process that is killed when this value is dropped.
pub(super) struct Daemon(pub(super) Child);

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub(super) fn check(kit: &Kit) {
    require("dbus", &["dbus-daemon", "--version"]);
    require("gnome-keyring", &["gnome-keyring-daemon", "--version"]);
    let mut w = kit.world(User::Current, Python::Pip);
    w.set_env("XDG_RUNTIME_DIR", w.mkdir("~/run").to_str().unwrap());
    let _bus = start_bus(&w);
    let keyring = start_keyring(&w);

    w.run_with_input("secret set KEY", VALUE).ok().says("system's keyring");
    w.run_with_input("secret set OTHER", "unused").ok();
    w.run("addon add --name m --secret KEY -y -- MOCK").ok();
    let search = format!("call m__search text={}", VALUE.chars().rev().collect::<String>());
    w.run(&search).ok().says("environment");
    w.run("secret list").ok().says("keyring").never_says("private file");
    assert!(w.snapshot().values().all(|bytes| !String::from_utf8_lossy(bytes).contains(VALUE)));
    w.run("secret remove OTHER").ok().never_says("stays in the keyring");

    drop(keyring);
    w.run(&search).fails_with("no keyring is running");
    w.run_with_input("secret set KEY", VALUE).ok().says("since no keyring is running");
    w.run(&search).ok().says("environment");
}

pub(super) fn start_bus(w: &World) -> Daemon {
    // The config names no folder of services, so the bus starts no service by itself.
    let rules = r#"<policy context="default"><allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy>"#;
    let config = w.write(
        "~/bus.conf",
        &format!("<busconfig><listen>unix:path=[ROOT]/bus</listen>{rules}</busconfig>"),
    );
    let bus = Daemon(w.command("dbus-daemon").arg("--config-file").arg(config).spawn().unwrap());
    eventually("the bus is up", || w.path("bus").exists());
    bus
}

pub(super) fn start_keyring(w: &World) -> Daemon {
    let password = File::open(w.write("~/password", "password")).unwrap();
    let mut command = w.command("gnome-keyring-daemon");
    command.args(["--foreground", "--unlock", "--components=secrets"]);
    command.stdin(password).stdout(Stdio::null()).stderr(Stdio::null());
    let keyring = Daemon(command.spawn().unwrap());
    eventually("the keyring is up", || {
        w.run_with_input("secret set KEY", "early").ok().stdout.contains("system's keyring")
    });
    keyring
}
