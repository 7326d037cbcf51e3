//! Downloads a bundle.

use std::fs::File;
use std::io::Seek;

use stockade_http::is_private_channel;
use stockade_store::Error as StoreError;
use stockade_types::Sha256Hash;

use super::archive;
use crate::{Context, Error, FormError};

const SUBJECT: &str = "the bundle";

/// Downloads a bundle into a file that has no name, and checks the expected hash if there is one.
pub(crate) fn download(
    context: Context<'_>,
    url: &str,
    expected: Option<Sha256Hash>,
) -> Result<File, Error> {
    if expected.is_none() && !is_private_channel(url) {
        return Err(FormError::BundleNeedsHttps.into());
    }
    context.progress.step("Downloading the bundle");
    let scratch = context.user.scratch()?;
    let folder = scratch.path();
    let mut file = tempfile::tempfile_in(folder).map_err(StoreError::io("write in", folder))?;
    context
        .http_get(url, archive::MAX_BYTES)
        .write_to(&mut file)
        .map_err(|source| Error::download(SUBJECT, source))?;

    file.rewind().map_err(StoreError::io("read in", folder))?;
    let found = Sha256Hash::of_reader(&file).map_err(StoreError::io("read in", folder))?;
    if let Some(expected) = expected
        && found != expected
    {
        return Err(Error::WrongArtifact { filename: SUBJECT.to_owned(), expected, found });
    }
    Ok(file)
}
