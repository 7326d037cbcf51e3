//! Builds the programs in `fixtures/differential`, and installs the runtimes that they need.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use stockade_testkit::User;
use tempfile::TempDir;

use crate::e2e::kit::{Kit, Python};
use crate::system::{repository, require, succeed, tools};

const STRICT_C: &str = "-O1 -Wall -Wextra -Werror";

/// Each script installs one package, in a folder with that name.
const PACKAGES: [(&str, &str); 3] = [
    ("tsx", "npm install --prefix tsx tsx@4.23.18"),
    ("duckdb", "\"$0\" -m pip install --target duckdb duckdb==2.0.1"),
    ("dotnet", "micromamba create --yes --prefix ./dotnet --channel conda-forge dotnet-sdk=8"),
];

pub(super) struct Fixtures {
    folder: TempDir,
}

impl Fixtures {
    /// Prepares Stockade, the mock server, the scripts and the programs for glibc.
    pub(super) fn build(kit: &Kit) -> Self {
        require("iproute2", &["ip", "-V"]);
        require("bubblewrap", &["bwrap", "--version"]);
        require("build-essential", &["sh", "-c", "cc --version && make --version"]);
        let fixtures = Self { folder: tempfile::tempdir().unwrap() };
        fs::set_permissions(fixtures.programs(), Permissions::from_mode(0o755)).unwrap();
        fs::create_dir_all(Self::packages()).unwrap();

        let w = kit.world(User::Current, Python::Pip);
        let mut copy = Command::new("cp");
        copy.arg("-r").arg(w.path("bin/.")).arg(sources().join("."));
        succeed(copy.arg(fixtures.programs()));
        fixtures.compile(&format!("cc {STRICT_C} -o calls calls.c"));
        fixtures.compile(&format!("cc {STRICT_C} -shared -fPIC -o timer.so timer.c"));
        fixtures
    }

    pub(super) fn add_runtimes(&self, kit: &Kit) {
        require("python3-psutil", &["/usr/bin/python3", "-c", "import psutil"]);
        require("default-jdk-headless", &["/usr/bin/javac", "-version"]);
        for (name, script) in PACKAGES {
            // The file is written last, so that an install that was cut short is made again.
            let receipt = Self::packages().join(format!("{name}.installed"));
            if fs::read_to_string(&receipt).ok().as_deref() != Some(script) {
                let _ = fs::remove_dir_all(Self::packages().join(name));
                let mut shell = Command::new("sh");
                succeed(shell.args(["-c", script]).arg(kit.python()).current_dir(Self::packages()));
                fs::write(receipt, script).unwrap();
            }
        }

        build_musl_program(&self.programs().join("musl"));
        self.compile("javac -Xlint:all -Werror Work.java");
        self.compile(&format!("CGO_ENABLED=0 '{}/go' build -o work-go work.go", tools().display()));
        self.compile(&format!(
            "DOTNET_CLI_TELEMETRY_OPTOUT=1 DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1 \
            '{}/dotnet/lib/dotnet/dotnet' build --disable-build-servers --source . --output net",
            Self::packages().display()
        ));
    }

    pub(super) fn programs(&self) -> &Path {
        self.folder.path()
    }

    /// The folder of what is downloaded, which is kept from one run to the next.
    pub(super) fn packages() -> PathBuf {
        repository().join("target/runtimes")
    }

    /// Runs a compiler without a network, since some would report their use.
    fn compile(&self, script: &str) {
        let home = tempfile::tempdir().unwrap();
        let mut command = Command::new("unshare");
        command.env_clear().env("PATH", "/usr/bin:/bin");
        command.env("HOME", home.path()).env("TMPDIR", home.path());
        succeed(command.args(["--net", "sh", "-c", script]).current_dir(self.programs()));
    }
}

pub(in crate::e2e) fn build_musl_program(output: &Path) {
    require("musl-tools", &["musl-gcc", "--version"]);
    let mut compiler = Command::new("musl-gcc");
    succeed(compiler.args(STRICT_C.split(' ')).arg(sources().join("musl.c")).arg("-o").arg(output));
}

fn sources() -> PathBuf {
    repository().join("crates/xtask/fixtures/differential")
}
