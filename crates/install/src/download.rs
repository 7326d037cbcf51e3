//! The ways in which an addon's code can reach this machine.

use std::sync::LazyLock;

use stockade_manifest::addon::Artifact;
use stockade_manifest::runner::PackageOptions;
use stockade_types::PackageSpec;
use stockade_types::package::Ecosystem;

use crate::packages::Sources;

/// What has to be downloaded before an addon can run.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Download {
    /// One executable file, from the manifest's `[artifacts]`.
    Artifact(Artifact),
    /// The contents of an MCPB bundle.
    Bundle,
    Package(Box<PackageDownload>),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PackageDownload {
    pub spec: PackageSpec,
    /// The names that the command may have, best first. If there is no name, the package's default
    /// command is used.
    pub bins: Vec<String>,
    pub options: PackageOptions,
    /// Where the settings led when the download was drafted.
    pub sources: Sources,
}

impl PackageDownload {
    /// Whether it is clear before the download that the package's own code has to run.
    pub(crate) fn needs_build(&self) -> bool {
        matches!(&self.spec, PackageSpec::Git(git) if git.ecosystem == Some(Ecosystem::Pypi))
    }

    /// Whether the install could differ if its runner started in another folder.
    pub(crate) fn depends_on_folder(&self) -> bool {
        let Self { options, sources, .. } = self;
        sources.redirected_by().is_some() || sources.cooldown.is_some() || !options.flags.is_empty()
    }
}

/// The key of this machine's artifact under `[artifacts]`.
pub(crate) fn platform() -> &'static str {
    static PLATFORM: LazyLock<String> = LazyLock::new(|| {
        let system = if cfg!(target_os = "macos") { "apple-darwin" } else { "unknown-linux-gnu" };
        format!("{}-{system}", std::env::consts::ARCH)
    });
    &PLATFORM
}
