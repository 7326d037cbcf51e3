//! The tests of confinement on Debian's Linux 6.1, in an emulated machine with no network card.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::kernels::NEED_LANDLOCK;
use super::kit::Kit;
use super::suite::Suite;
use crate::system::{APT, repository, require, succeed};

/// Emulation is slow, so only the denials run, and none that races a timeout.
const WITH_LANDLOCK: &str = "confinement:: egress:: grants::a_planted_link grants::the_whole_disk \
    sockets:: own_things::a_protected secrets::a_bound_key_reaches oracles::runtime::an_oracle_";
const WITH_BWRAP: &str = "confinement:: egress::a_granted_name egress::with_hosts";

/// What the tests start. BusyBox has the rest, but is one program to `enforce_exec`.
const PROGRAMS: &str =
    "sh bash ls env true false uname cat sleep cp touch mv rm grep setpriv bwrap";

const BUILD: &str = r#"
mkdir -p bin usr/bin etc proc sys dev tmp var/tmp && chmod 1777 tmp var/tmp && chmod 755 .
cp /bin/busybox bin/ && cp -rL --parents "$SUITE" /etc/ssl/certs/ca-certificates.crt . && echo 'root:x:0:0::/root:/bin/sh' > etc/passwd
echo '127.0.0.1 localhost' > etc/hosts
for name in $PROGRAMS; do cp -L "/usr/bin/$name" usr/bin/ && ln -s "../usr/bin/$name" bin/; done
for library in $(ldd usr/bin/* "$SUITE"/it "$SUITE"/stockade | grep -o '[[:space:]]/[^ :]*' | sort -u); do cp -L --parents "$library" .; done
chmod 755 init && find . | cpio --quiet --create --format=newc > ../initramfs
"#;

/// `bwrap` cannot leave the initial file system, so all is first copied to another.
const INIT: &str = r#"#!/bin/busybox sh
b=/bin/busybox
if [ -z "$1" ]; then
    $b mkdir /new && $b mount -t tmpfs -o mode=755 tmpfs /new
    for entry in /*; do [ "$entry" = /new ] || $b cp -a "$entry" /new; done
    exec $b switch_root /new /init again
fi
$b --install -s /bin
mount -t proc proc /proc && mount -t sysfs sysfs /sys && mount -t devtmpfs devtmpfs /dev
mkdir -m 1777 /dev/pts /dev/shm && mount -t devpts -o ptmxmode=666 devpts /dev/pts && ln -s /proc/self/fd /dev/fd
ip link set lo up && echo 1 > /proc/sys/kernel/yama/ptrace_scope
echo "kernel $(uname -r)"
HOME=/tmp /usr/bin/setpriv --reuid 54321 --regid 54321 --clear-groups /usr/bin/sh /checks </dev/null 2>&1 | cat
poweroff -f
"#;

/// One start of the machine.
struct Boot {
    /// Further words for the kernel's command line. Those that set variables reach the tests.
    options: &'static str,
    /// What `stockade doctor --json` has to print.
    diagnosis: &'static str,
    filters: String,
}

pub(super) fn check(kit: &Kit) {
    require("qemu-system-x86", &["qemu-system-x86_64", "--version"]);
    require("cpio", &["cpio", "--version"]);
    require("bubblewrap", &["bwrap", "--version"]);
    require("busybox-static", &["sh", "-c", "/bin/busybox true && ! ldd /bin/busybox"]);
    let with_namespaces = Boot {
        options: "STOCKADE_EXPECTED_LANDLOCK_ABI=2 STOCKADE_NAMESPACES=on",
        diagnosis: r#""namespaces": "stockade""#,
        filters: WITH_LANDLOCK.to_owned(),
    };
    let without_namespaces = Boot {
        options: "STOCKADE_EXPECTED_LANDLOCK_ABI=2 sysctl.user.max_user_namespaces=0",
        diagnosis: r#""namespaces": "none""#,
        filters: WITH_LANDLOCK.to_owned(),
    };
    let with_bwrap = Boot {
        options: "lsm=yama STOCKADE_LANDLOCK_ABI=0",
        diagnosis: r#""backend": "bubblewrap""#,
        filters: format!("{WITH_BWRAP} {NEED_LANDLOCK}"),
    };
    let kernel = kernel();
    std::thread::scope(|scope| {
        for boot in [&with_namespaces, &without_namespaces, &with_bwrap] {
            scope.spawn(|| check_boot(&kernel, kit.suite(), boot));
        }
    });
}

fn check_boot(kernel: &Path, suite: &Suite, how: &Boot) {
    let checks = format!(
        "(unset STOCKADE_LANDLOCK_ABI; {}/stockade doctor --json) && {} && echo all passed",
        suite.folder().display(),
        suite.script(&how.filters),
    );
    let printed = boot(kernel, suite, how.options, &checks);
    for expected in ["kernel 6.1.", how.diagnosis, "all passed"] {
        assert!(printed.contains(expected), "no `{expected}` in {printed}");
    }
}

/// Debian's kernel, which is unpacked under `target` and not installed.
fn kernel() -> PathBuf {
    let folder = repository().join("target/kernel");
    let fetch = "apt-get -qq update && apt-get download $(apt-cache depends linux-image-amd64 | grep -o 'linux-image-6.1.*') \
        && dpkg-deb --fsys-tarfile ./*.deb | tar -x --wildcards './boot/vmlinuz*' && rm ./*.deb && mv boot/vmlinuz* vmlinuz";
    if !folder.join("vmlinuz").exists() {
        let _lock = APT.lock();
        fs::create_dir_all(&folder).unwrap();
        succeed(Command::new("sh").args(["-c", fetch]).current_dir(&folder));
    }
    folder.join("vmlinuz")
}

/// Runs `checks` as an ordinary user, and returns what the console showed.
fn boot(kernel: &Path, suite: &Suite, options: &str, checks: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().join("root");
    fs::create_dir(&root).unwrap();
    fs::write(root.join("init"), INIT).unwrap();
    fs::write(root.join("checks"), checks).unwrap();
    succeed(
        Command::new("sh")
            .args(["-ec", BUILD])
            .env("SUITE", suite.folder())
            .env("PROGRAMS", PROGRAMS)
            .current_dir(root),
    );

    // With less memory, the kernel allows a user too few tasks for the control of the fork bomb.
    let mut qemu = Command::new("timeout");
    qemu.args(
        "900 qemu-system-x86_64 -accel tcg -cpu qemu64,+rdrand -m 3072 -nic none -nographic -no-reboot"
            .split(' '),
    );
    qemu.arg("-kernel").arg(kernel).arg("-initrd").arg(folder.path().join("initramfs"));
    // At a fixed address a program is translated once, which halves the time.
    qemu.args([
        "-append",
        &format!("console=ttyS0 quiet panic=-1 mitigations=off norandmaps {options}"),
    ]);
    let output = qemu.stdin(Stdio::null()).output().unwrap();
    String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned()
}
