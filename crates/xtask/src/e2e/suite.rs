//! The tests of confinement as programs of their own, to be run on other kernels and as other users.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use stockade_testkit::{build_helper, build_rogue, build_test};
use tempfile::TempDir;

use crate::system::{printed_by, repository, succeed};

/// The test programs, and all that they start, in a folder that every user can enter.
pub(super) struct Suite(TempDir);

impl Suite {
    pub(super) fn build(stockade: &Path) -> Self {
        let folder = tempfile::Builder::new().prefix("stockade-suite-").tempdir().unwrap();
        std::fs::set_permissions(&folder, PermissionsExt::from_mode(0o755)).unwrap();
        for (name, built) in [
            ("stockade", stockade.to_owned()),
            ("rogue-oracle", build_rogue()),
            ("stockade-mock", build_helper("stockade-mock")),
            ("stockade-caller", build_helper("stockade-caller")),
            ("it", build_test("it")),
            ("kernel", build_test("kernel")),
        ] {
            succeed(Command::new("cp").arg(built).arg(folder.path().join(name)));
        }
        let mut copy = Command::new("cp");
        copy.args(["-r", "--parents", "crates/stockade/tests/it/snapshots"]).arg(folder.path());
        succeed(copy.current_dir(repository()));
        Self(folder)
    }

    pub(super) fn folder(&self) -> &Path {
        self.0.path()
    }

    /// A shell command that runs the system call tests, and the binary's tests that `filters` select.
    ///
    /// A test that is renamed would silently drop out, so each filter must match a test.
    pub(super) fn script(&self, filters: &str) -> String {
        let list = |program| printed_by(Command::new(self.folder().join(program)).arg("--list"));
        let tests = list("it");
        for filter in filters.split_whitespace().filter(|word| *word != "--skip") {
            assert!(tests.contains(filter), "the filter `{filter}` matches no test");
        }
        format!(
            "cd {} && export STOCKADE_TEST_BINARIES=$PWD STOCKADE_FAIL_IF_NO_TESTS=1 \
             INSTA_WORKSPACE_ROOT=$PWD INSTA_UPDATE=no && ./kernel -q && ./it -q {filters}",
            self.folder().display()
        )
    }
}
