//! An MCPB bundle: a ZIP file with a `manifest.json`.

pub(crate) mod archive;
mod command;
mod download;
mod manifest;
mod placeholders;
mod runner;
mod runtimes;
mod system;
pub(crate) mod uv;

use std::fs::File;
use std::io::Seek;
use std::path::Path;
use std::sync::Arc;

use serde_json::Value;
use stockade_launch::UserContext;
use stockade_manifest::addon::Metadata;
use stockade_manifest::transport::LocalCommand;
use stockade_store::Error as StoreError;
use stockade_types::Sha256Hash;

pub(crate) use self::download::download;
pub(crate) use self::placeholders::FOLDER_PLACEHOLDER;
use self::placeholders::Placeholders;
pub(crate) use self::system::is_named_for_other_system;
use super::answers::Answers;
use crate::{Context, Error, FormError};

/// An open bundle whose manifest has been checked.
#[derive(Debug, Clone)]
pub(crate) struct Bundle {
    manifest: Value,
    file: Arc<File>,
    start: Start,
}

/// What the manifest's command does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Start {
    /// It runs the bundle's files as they are.
    Files,
    UvRun,
    Runner,
}

pub(crate) fn has_bundle_extension(name: &str) -> bool {
    name.ends_with(".mcpb") || name.ends_with(".dxt")
}

/// Reads a `manifest.json` as far as that needs neither its archive nor the user's folders.
pub(crate) fn command_without_io(
    bytes: &[u8],
    answers: &mut Answers<'_>,
) -> Result<LocalCommand, Error> {
    let manifest = manifest::parse(bytes)?;
    system::check_platforms(&manifest)?;
    let command = command::build(&manifest, &Placeholders::default(), answers)?;
    if command.program == "uv" {
        uv::UvRun::read(&command)?;
    }
    Ok(command)
}

impl Bundle {
    pub(crate) fn open(file: File) -> Result<Self, Error> {
        let bytes = archive::read_manifest(&file)?;
        let manifest =
            manifest::parse(&bytes).map_err(StoreError::invalid(archive::MANIFEST.as_ref()))?;
        system::check_platforms(&manifest)?;
        if let Some(program) = command::bundled_program(&manifest) {
            system::check_program(&archive::read_start(&file, &program, system::HEADER_BYTES))?;
        }
        let command = command::unfilled_command(&manifest["server"]);
        let start = if runner::is_all_it_does(&manifest, &command, &file) {
            Start::Runner
        } else if command.program == "uv" {
            Start::UvRun
        } else {
            Start::Files
        };
        Ok(Self { manifest, file: Arc::new(file), start })
    }

    pub(crate) fn metadata(&self) -> Metadata {
        manifest::metadata(&self.manifest)
    }

    /// Hashes the whole archive.
    pub(crate) fn sha256(&self) -> Result<Sha256Hash, Error> {
        let mut file = &*self.file;
        let hash = file.rewind().and_then(|()| Sha256Hash::of_reader(file));
        Ok(hash.map_err(StoreError::io("read", "the bundle".as_ref()))?)
    }

    /// Builds the command. Paths inside the bundle start with [`FOLDER_PLACEHOLDER`].
    pub(super) fn command(&self, answers: &mut Answers<'_>) -> Result<LocalCommand, Error> {
        let of_system = Placeholders::of_system(answers.user);
        let mut command = command::build(&self.manifest, &of_system, answers)?;
        match self.start {
            Start::Files => {}
            // What is to be refused is refused before the user is asked.
            Start::UvRun => drop(uv::UvRun::read(&command)?),
            Start::Runner => runner::prepare(&self.manifest, &mut command, answers)?,
        }
        Ok(command)
    }

    pub(super) fn only_starts_runner(&self) -> bool {
        self.start == Start::Runner
    }

    /// The versions of Node that it runs on, as an npm range.
    pub(crate) fn node_range(&self) -> Option<&str> {
        runtimes::node_range(&self.manifest)
    }

    /// The versions of Python that it runs on, as a specifier.
    pub(crate) fn python_specifier(&self, user: &UserContext) -> Result<Option<String>, FormError> {
        runtimes::python_specifier(&self.manifest, user)
    }

    /// Whether the bundle leaves its Python dependencies to be installed from an index.
    pub(crate) fn needs_python_packages(&self) -> bool {
        self.start == Start::UvRun
    }

    /// Unpacks the bundle in `root`, which must be a real path that does not exist yet.
    pub(crate) fn unpack(&self, context: Context<'_>, root: &Path) -> Result<(), Error> {
        archive::unpack(&self.file, root, context.interrupted)
    }
}
