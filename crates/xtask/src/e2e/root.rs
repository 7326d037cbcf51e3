//! Checks that involve root or the system's accounts.

use std::os::unix::fs::{PermissionsExt, chown};

use stockade_testkit::User;

use super::kit::{Kit, Python};
use crate::system::require;

/// A confined root cannot do what an unconfined root can.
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
        // As a control, the same act works without the sandbox.
        w.finish(act, w.command("sh").args(["-c", act])).ok();
    }
    let status = w.run("run -- grep Cap /proc/self/status").ok().stdout;
    assert!(
        status.lines().count() >= 5 && status.lines().all(|line| line.ends_with(&"0".repeat(16))),
        "{status}"
    );

    // Root owns the system's files, so only the sandbox keeps a whole-disk grant off them.
    // If the sandbox failed, opening a file to append nothing would still do no harm.
    w.run("run --allow-write / -- sh -c ': >> ~/project/new'").ok();
    for file in ["/etc/passwd", "/usr/lib/os-release"] {
        w.run(&format!("run --allow-write / -- sh -c ': >> {file}'"))
            .exits(2)
            .says("Permission denied");
    }
}

/// The home of an account that only a directory service knows is guarded too. `nss_wrapper` stands
/// in for that service.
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

/// The policy in `/etc/stockade` binds the user. That folder exists only inside the check's mount
/// namespace.
pub(super) fn org_policy(kit: &Kit) {
    require("bubblewrap", &["bwrap", "--version"]);
    let w = kit.world(User::Current, Python::Pip);
    let policy = w.write(
        "~/etc/policy.toml",
        "[addons]\npolicy = 'allowlist'\nallowlist = ['mock']\nrequire_signature = true",
    );
    let under_policy = |line: &str| {
        let stockade = w.stockade(line);
        let mut bwrap = w.command("bwrap");
        bwrap
            .args(["--dev-bind", "/", "/", "--tmpfs", "/etc", "--ro-bind"])
            .arg(w.path("~/etc"))
            .arg("/etc/stockade");
        w.finish(line, bwrap.arg(stockade.get_program()).args(stockade.get_args()))
    };
    w.run("addon add --name mine -y -- MOCK").ok();
    under_policy("call mine__pid").fails_with("the policy of /etc/stockade");
    under_policy("policy org uninstall -y").ok().says("stays in force");

    // Under this policy, a signature counts only if root trusts the key. The user's trust is not
    // enough.
    let registry = "~/.local/share/stockade/addon_registry.json";
    w.write(registry, r#"{"addons": [{"addon": {"name": "mock"}, "mcp": {"command": "MOCK"}}]}"#);
    w.run(&format!("policy org sign {registry} --org acme")).ok();
    let key = w.run("policy org key --org acme").ok().stdout;
    w.run(&format!("policy org trust {key}")).ok();
    under_policy("addon add mock -y").fails_with("not trusted");
    w.write("~/etc/org-trust.toml", &format!("[[keys]]\npublic_key = '{}'", key.trim()));
    under_policy("addon add mock -y").ok();
    under_policy("call mock__pid").ok();

    chown(policy, Some(54321), None).unwrap();
    under_policy("call mock__pid").fails_with("can be changed by others than root");
}
