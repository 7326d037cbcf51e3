//! What root could do, and a confined root cannot.

use std::os::unix::fs::{PermissionsExt, chown};

use stockade_testkit::User;

use super::kit::{Kit, Python};
use crate::system::require;

pub(super) fn check(kit: &Kit) {
    assert!(rustix::process::geteuid().is_root(), "this check needs root");
    let w = kit.world(User::Current, Python::Pip);
    let theirs = w.write("~/project/theirs", "text");
    chown(&theirs, Some(54321), None).unwrap();
    std::fs::set_permissions(theirs, PermissionsExt::from_mode(0o600)).unwrap();
    w.write("~/project/mine", "text");

    w.run("run --allow-write . -- sh -c 'cat mine && chmod 700 mine'").ok();
    let acts = [
        "cat theirs",
        "chmod 644 theirs",
        "chown 54321 mine",
        "mknod device c 1 3",
        "chmod u+s mine",
    ];
    for act in acts {
        w.run(&format!("run --allow-write . -- {act}")).exits(1);
    }
    for act in acts {
        w.finish(act, w.command("sh").args(["-c", act])).ok();
    }
    let status = w.run("run -- grep Cap /proc/self/status").ok().stdout;
    assert!(
        status.lines().count() >= 5 && status.lines().all(|line| line.ends_with(&"0".repeat(16))),
        "{status}"
    );

    // Root owns the system's files, so only the sandbox keeps a whole-disk grant off them.
    // Opening one to append, with nothing written, would change nothing.
    w.run("run --allow-write / -- sh -c ': >> ~/project/new'").ok();
    for file in ["/etc/passwd", "/usr/lib/os-release"] {
        w.run(&format!("run --allow-write / -- sh -c ': >> {file}'"))
            .exits(2)
            .says("Permission denied");
    }
}

/// `nss_wrapper` stands in for a directory service, which knows an account that `/etc/passwd` does not.
pub(super) fn directory_account(kit: &Kit) {
    const LIBRARY: &str = "libnss_wrapper.so";
    require("libnss-wrapper", &["sh", "-c", &format!("ls /usr/lib/*/{LIBRARY}")]);
    let mut w = kit.world(*User::each().last().unwrap(), Python::Pip);
    w.write("~/real-home/.ssh/key", "text");
    w.write("~/real-home/notes", "text");
    let read = |file| format!("run --allow-read ~/real-home -- cat ~/real-home/{file}");
    w.run(&read(".ssh/key")).ok();

    let home = w.path("~/real-home");
    let passwd = w.write("~/passwd", &format!("user:x:54321:54321::{}:/bin/sh\n", home.display()));
    w.set_env("LD_PRELOAD", LIBRARY);
    w.set_env("NSS_WRAPPER_PASSWD", &passwd.display().to_string());
    w.set_env("NSS_WRAPPER_GROUP", "/etc/group");
    w.run(&read("notes")).ok();
    w.run(&read(".ssh/key")).exits(1).says("Permission denied");
}

/// `/etc/stockade` exists only inside a mount namespace of the check's own.
pub(super) fn floor(kit: &Kit) {
    require("bubblewrap", &["bwrap", "--version"]);
    let w = kit.world(User::Current, Python::Pip);
    let floor = w.write(
        "~/etc/policy.toml",
        "[addons]\npolicy = 'allowlist'\nallowlist = ['mock']\nrequire_signature = true",
    );
    let under_floor = |line: &str| {
        let (stockade, mut bwrap) = (w.stockade(line), w.command("bwrap"));
        bwrap
            .args(["--dev-bind", "/", "/", "--tmpfs", "/etc", "--ro-bind"])
            .arg(w.path("~/etc"))
            .arg("/etc/stockade");
        w.finish(line, bwrap.arg(stockade.get_program()).args(stockade.get_args()))
    };
    w.run("addon add --name mine -y -- MOCK").ok();
    under_floor("call mine__pid").fails_with("the policy of /etc/stockade");
    under_floor("policy org uninstall -y").ok().says("stays in force");

    // A key that the user trusts vouches for nothing here. One that root trusts does.
    let registry = "~/.local/share/stockade/addon_registry.json";
    w.write(registry, r#"{"addons": [{"addon": {"name": "mock"}, "mcp": {"command": "MOCK"}}]}"#);
    w.run(&format!("policy org sign {registry} --org acme")).ok();
    let key = w.run("policy org key --org acme").ok().stdout;
    w.run(&format!("policy org trust {key}")).ok();
    under_floor("addon add mock -y").fails_with("not trusted");
    w.write("~/etc/org-trust.toml", &format!("[[keys]]\npublic_key = '{}'", key.trim()));
    under_floor("addon add mock -y").ok();
    under_floor("call mock__pid").ok();

    chown(floor, Some(54321), None).unwrap();
    under_floor("call mock__pid").fails_with("can be changed by others than root");
}
