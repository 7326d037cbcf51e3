//! The rules that every profile has. `docs/macos.md` compares them with those of other sandboxes.

/// `(deny default)` leaves `process-info*` allowed, which would show the arguments and variables
/// of the user's other processes.
const PROCESSES: &str = r#"(version 1)
(deny default)
(deny process-info*)
(allow process-fork)
(allow process-info* (target self) (target same-sandbox))
(allow signal (target self) (target same-sandbox))
"#;

/// This has to be a list of what is allowed: the setting that shows another process's variables
/// has no name by which to deny it. Java and V8 write the last two in order to learn of the CPU.
const KERNEL_SETTINGS: &str = r#"(allow sysctl-read
  (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.") (sysctl-name-prefix "kern.os")
  (sysctl-name-prefix "kern.max") (sysctl-name-prefix "kern.tcsm_") (sysctl-name-prefix "sysctl.proc_")
  (sysctl-name-prefix "kern.proc.pid.") (sysctl-name-prefix "kern.proc.pgrp.")
  (sysctl-name-prefix "net.routetable.")
  (sysctl-name "kern.argmax") (sysctl-name "kern.bootargs") (sysctl-name "kern.boottime")
  (sysctl-name "kern.hostname") (sysctl-name "kern.ipc.somaxconn") (sysctl-name "kern.ngroups")
  (sysctl-name "kern.secure_kernel") (sysctl-name "kern.sysv.semmns") (sysctl-name "kern.usrstack64")
  (sysctl-name "kern.version") (sysctl-name "security.mac.lockdown_mode_state")
  (sysctl-name "vm.loadavg") (sysctl-name "vm.swapusage"))
(allow sysctl-write (sysctl-name "kern.grade_cputype") (sysctl-name "kern.tcsm_enable"))
"#;

/// The names and sizes of files stay visible, as on Linux. The loader opens `/`.
const DEVICES: &str = r#"(allow file-read-metadata)
(allow file-read-data (literal "/"))
(allow file-read* file-write-data file-ioctl
  (literal "/dev/null") (literal "/dev/zero") (literal "/dev/random") (literal "/dev/urandom")
  (literal "/dev/tty") (subpath "/dev/fd"))
"#;

/// The kernel marks the terminals that a sandbox has made, and only those can be opened. One that
/// `run` has handed over can still be set up. `/dev/tty` is never the user's, since the program is
/// in a session of its own.
const TERMINALS: &str = r#"(allow pseudo-tty)
(allow file-read* file-write* file-ioctl (literal "/dev/ptmx"))
(allow file-read* file-write*
  (require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))
(allow file-ioctl (regex #"^/dev/ttys[0-9]+$"))
"#;

/// The whole machine shares these names, so only the random ones of Python's `multiprocessing`
/// and of joblib are open.
const SHARED_MEMORY: &str = r#"(allow ipc-posix-sem (ipc-posix-name-prefix "/mp-") (ipc-posix-name-prefix "/loky-"))
(allow ipc-posix-shm (ipc-posix-name-prefix "/psm_"))
"#;

/// These services tell accounts, groups, the name of the temporary folder and the proxy settings.
/// Without the last, uv 0.9 panics even offline. Others could start programs or open the keychain.
const SERVICES: &str = r#"(allow mach-lookup
  (global-name "com.apple.system.opendirectoryd.libinfo")
  (global-name "com.apple.system.opendirectoryd.membership")
  (global-name "com.apple.bsd.dirhelper")
  (global-name "com.apple.SystemConfiguration.configd"))
(allow system-socket (socket-domain AF_UNIX))
"#;

pub(super) const OPENING: [&str; 6] =
    [PROCESSES, KERNEL_SETTINGS, DEVICES, TERMINALS, SHARED_MEMORY, SERVICES];

/// The last rule that matches decides, so no grant undoes these. The `ioctl` is `TIOCSTI`, which
/// types into a terminal. It stands as a number, since macOS 14.2 and older refuse a profile with its
/// name. The `fcntl` commands, `F_MAKECOMPRESSED` and `F_TRANSFEREXTENTS`, change a file that is open
/// only for reading.
pub(super) const CLOSING: &str = r#"(deny file-write-setugid)
(deny file-ioctl (ioctl-command 2147578994))
(deny system-fcntl (fcntl-command 80 110))
(deny mach-lookup (xpc-service-name-prefix ""))
"#;
