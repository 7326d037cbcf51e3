//! What root could do, and a confined root cannot.

use std::os::unix::fs::{PermissionsExt, chown};

use stockade_testkit::User;

use super::kit::{Kit, Python};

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
