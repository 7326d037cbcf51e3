//! An ordinary user with a name, a usual home and no network but a loopback.

use std::fs;
use std::process::{Command, Stdio};

use stockade_testkit::{Output, User, World};

use super::fixtures::Fixtures;
use super::mode::Mode;

const VARIABLES: [(&str, &str); 5] = [
    ("HOME", "/home/tester"),
    ("USER", "tester"),
    ("TMPDIR", "/tmp"),
    ("LANG", "C.UTF-8"),
    ("PATH", "/usr/sbin:/usr/bin:/sbin:/bin"),
];

pub(super) struct Account<'a> {
    /// Its folder `root` is the account's `/`.
    world: World,
    fixtures: &'a Fixtures,
}

impl<'a> Account<'a> {
    pub(super) fn new(fixtures: &'a Fixtures, mode: Mode) -> Self {
        let mut world = World::new(fixtures.programs().join("stockade"), User::Ordinary);
        world.env.extend(VARIABLES.map(|(name, value)| (name.to_owned(), value.to_owned())));
        mode.select(&mut world);

        let id = User::Ordinary.id().unwrap();
        let accounts =
            format!("root:x:0:0::/root:/bin/sh\ntester:x:{id}:{id}::/home/tester:/bin/sh\n");
        let host_name = fs::read_to_string("/proc/sys/kernel/hostname").unwrap();
        let identity = "[user]\nname = Tess Tester\nemail = tess@example.org\n";
        world.write("root/passwd", &accounts);
        world.write("root/hosts", &format!("127.0.0.1 localhost\n127.0.1.1 {host_name}"));
        world.write("root/home/tester/.gitconfig", identity);
        world.write("root/home/tester/.kube/config", "kind: Config\n");
        world.mkdir("root/home/tester/project");
        world.mkdir("root/home/tester/other");
        Self { world, fixtures }
    }

    /// Runs a line of shell in `~/project`. The fixtures are in `/usr/local/bin`.
    pub(super) fn run(&self, line: &str) -> Output {
        let programs = self.fixtures.programs();
        let mut command = Command::new("unshare");
        command.env_clear().envs(&self.world.env).stdin(Stdio::null());
        command.args(["--mount", "--net", "sh"]).arg(programs.join("enter.sh"));
        command.arg(self.world.path("root")).arg(programs).arg(Fixtures::packages());
        self.world.finish(line, command.args(["sh", "-c", line]))
    }

    /// Returns the Landlock ABI in use. It fails where Stockade would fall back to another mode.
    pub(super) fn landlock_abi(&self, mode: Mode) -> i64 {
        let report = self.run("/usr/local/bin/stockade doctor --json").json();
        assert_eq!(report["kernel"]["namespaces"], mode.namespaces, "{report:#}");
        report["kernel"]["landlock_abi"].as_i64().unwrap()
    }
}
