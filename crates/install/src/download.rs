//! The ways in which an addon's code can reach this machine.

use std::sync::LazyLock;

use stockade_manifest::addon::Artifact;
use stockade_types::package::Package;

/// What has to be downloaded before an addon can run.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Download {
    /// One executable file, from the manifest's `[artifacts]`.
    Artifact(Artifact),
    /// The contents of an MCPB bundle.
    Bundle,
    Package {
        package: Package,
        /// The names that the command may have, best first. If there is no name, the package's
        /// default command is used.
        bins: Vec<String>,
        /// The Python version that was asked for.
        python: Option<String>,
    },
}

/// The key of this machine's artifact under `[artifacts]`.
pub(crate) fn platform() -> &'static str {
    static PLATFORM: LazyLock<String> = LazyLock::new(|| {
        let system = if cfg!(target_os = "macos") { "apple-darwin" } else { "unknown-linux-gnu" };
        format!("{}-{system}", std::env::consts::ARCH)
    });
    &PLATFORM
}
