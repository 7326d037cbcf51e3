//! Downloads packs from the registry that the [`Context`] names.

use stockade_document::Problem;
use stockade_http::{Error as HttpError, is_private_channel};
use stockade_store::file;
use stockade_types::{PackName, Sha256Hash, SourceId};

use super::index::{INDEX_FILE, Index, Release, Selection, pack_folder, release_file};
use super::payment::describe_terms;
use super::{FetchedPack, Pack};
use crate::{Context, Error, PackError};

/// Returns the highest version of a pack that is not yanked.
pub(crate) fn newest_version(context: Context<'_>, name: &PackName) -> Result<String, Error> {
    Ok(find_release(context, name, Selection::newest())?.version)
}

/// Downloads a release that is not revoked, and checks its hash, signature and publisher's key.
pub(crate) fn fetch(
    context: Context<'_>,
    name: &PackName,
    selection: Selection<'_>,
) -> Result<FetchedPack, Error> {
    let release = find_release(context, name, selection)?;
    let title = format!("{name}@{}", release.version);
    context.rules.check_not_revoked(&SourceId::pack(name).at(&release.version))?;
    context.progress.step(&format!("Downloading {title}"));
    let bytes = download(context, name, &release_file(&release.version))?;
    let fetched = open_release(&bytes, name, &release)
        .map_err(|problem| Error::BadPack { name: title, problem })?;

    // This only checks the key. A new publisher's key is saved when the install is committed.
    let mut trusted_keys = context.user.store.trusted_publishers()?;
    fetched.trust_on_first_use(&mut trusted_keys)?;
    Ok(fetched)
}

/// Opens a download, and checks that the download is the release that the index describes.
fn open_release(bytes: &[u8], name: &PackName, release: &Release) -> Result<FetchedPack, Problem> {
    let sha256 = Sha256Hash::of(bytes);
    if !sha256.to_string().eq_ignore_ascii_case(&release.artifact_sha256) {
        return Err(Problem::new("the download does not match the hash in the registry's index"));
    }
    let pack = Pack::open(bytes)?;
    if pack.name != *name || pack.version != release.version {
        let message = format!("the registry sent {}@{} instead", pack.name, pack.version);
        return Err(Problem::new(message));
    }
    Ok(FetchedPack { pack, sha256, is_yanked: release.yanked })
}

fn find_release(
    context: Context<'_>,
    name: &PackName,
    selection: Selection<'_>,
) -> Result<Release, Error> {
    match download_index(context, name)?.select(selection) {
        Some(release) => Ok(release.clone()),
        None => Err(Error::NoVersion { name: name.to_string(), wanted: selection.to_string() }),
    }
}

/// A pack that the registry does not know has an empty index.
fn download_index(context: Context<'_>, name: &PackName) -> Result<Index, Error> {
    let bytes = match download(context, name, INDEX_FILE) {
        Ok(bytes) => bytes,
        Err(Error::Download { source: HttpError::Status { status: 404, .. }, .. }) => {
            return Ok(Index::default());
        }
        Err(error) => return Err(error),
    };
    serde_json::from_slice(&bytes).map_err(|error| Error::BadPack {
        name: format!("the index of {name}"),
        problem: Problem::json(&error),
    })
}

/// Downloads the file at `path` in a pack's folder.
fn download(context: Context<'_>, name: &PackName, path: &str) -> Result<Vec<u8>, Error> {
    let registry = context.packs;
    if !is_private_channel(&registry.url) {
        return Err(PackError::InsecureRegistry.into());
    }
    let url = format!("{}/{}/{path}", registry.url, pack_folder(name));
    let mut request = context.http_get(&url, file::MAX_FILE_BYTES);
    request.bearer = registry.token.as_deref();
    request.to_vec().map_err(|source| match source {
        HttpError::Status { status: 402, body, .. } => {
            Error::PaymentRequired { name: name.clone(), terms: describe_terms(&body) }
        }
        source => Error::download(name, source),
    })
}
