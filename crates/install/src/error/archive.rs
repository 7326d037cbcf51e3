use std::io;
use std::path::PathBuf;

use stockade_diagnostics::text;
use zip::result::ZipError;

const MAX_SHOWN_NAME_LENGTH: usize = 200;

/// Why a bundle's ZIP file is refused.
#[derive(Debug, thiserror::Error)]
pub enum ArchiveError {
    #[error("it is not a ZIP file ({0})")]
    NotZip(ZipError),
    #[error("it has more than the limit of 200,000 entries")]
    TooManyEntries,
    #[error("unpacked, it is larger than the limit of 2 GiB")]
    TooLarge,
    #[error("it has no manifest.json")]
    NoManifest,
    #[error("its manifest.json is larger than the limit of 1 MiB")]
    ManifestTooLarge,
    #[error("`{}` leads out of its folder", text::shorten(.0, MAX_SHOWN_NAME_LENGTH))]
    PathLeadsOut(String),
    #[error("the link `{}` does not lead to one of its own files", .0.display())]
    LinkLeadsOut(PathBuf),
    #[error("`{}` cannot be unpacked: {error}", text::shorten(name, MAX_SHOWN_NAME_LENGTH))]
    CannotUnpack { name: String, error: io::Error },
    #[error("{0}")]
    BadEntry(ZipError),
    #[error("{0}")]
    Io(io::Error),
}
