//! Downloads a marketplace's files, and checks their hashes and signatures.

use std::sync::atomic::AtomicBool;

use stockade_http::{Download, Url, is_private_channel};
use stockade_manifest::marketplace::Marketplace;
use stockade_types::Sha256Hash;

use super::{Error, check_signature};

pub(super) const MAX_SIGNATURE_BYTES: u64 = 1 << 20;

/// A file to download. Each address may be relative to the index's address.
pub(super) struct FileRequest<'a> {
    /// Describes the file in errors.
    pub(super) what: &'a str,
    pub(super) url: &'a str,
    pub(super) signature_url: &'a str,
    /// The hash that the index lists. The index itself has none.
    pub(super) sha256: Option<Sha256Hash>,
    pub(super) max_bytes: u64,
}

/// A downloaded file whose signature is valid.
pub(super) struct SignedFile {
    pub(super) bytes: Vec<u8>,
    /// The Sigstore bundle.
    pub(super) signature: Vec<u8>,
}

pub fn check_index_url(url: &str) -> Result<(), Error> {
    let parsed = Url::parse(url).map_err(|_| Error::BadIndexAddress)?;
    let is_http = matches!(parsed.scheme(), "http" | "https");
    let has_login = !parsed.username().is_empty() || parsed.password().is_some();
    let has_suffix = parsed.query().is_some() || parsed.fragment().is_some();
    if !is_http || has_login || has_suffix || !is_private_channel(url) {
        return Err(Error::BadIndexAddress);
    }
    Ok(())
}

pub(super) fn download_signed(
    marketplace: &Marketplace,
    request: &FileRequest<'_>,
) -> Result<SignedFile, Error> {
    let what = request.what;
    check_index_url(&marketplace.index_url)?;
    let bytes = download(marketplace, what, request.url, request.max_bytes)?;
    if let Some(listed) = request.sha256 {
        let found = Sha256Hash::of(&bytes);
        if found != listed {
            return Err(Error::WrongHash { what: what.to_owned(), found, listed });
        }
    }

    let what_signature = format!("the signature of {what}");
    let signature =
        download(marketplace, &what_signature, request.signature_url, MAX_SIGNATURE_BYTES)?;
    check_signature(&marketplace.signer, what, &bytes, &signature)?;
    Ok(SignedFile { bytes, signature })
}

fn download(
    marketplace: &Marketplace,
    what: &str,
    url: &str,
    max_bytes: u64,
) -> Result<Vec<u8>, Error> {
    let Some(url) = resolve_address(&marketplace.index_url, url) else {
        return Err(Error::InsecureAddress { what: what.to_owned() });
    };
    let never_interrupted = AtomicBool::new(false);
    let request =
        Download { url: url.as_str(), bearer: None, max_bytes, interrupted: &never_interrupted };
    request.to_vec().map_err(|source| Error::Download { what: what.to_owned(), source })
}

/// Makes an address absolute. `None` if the address is malformed or not allowed.
fn resolve_address(index_url: &str, address: &str) -> Option<Url> {
    let url = Url::parse(index_url).ok()?.join(address).ok()?;
    // Only an index that is served from this machine may name a plain-text address on this machine.
    let is_local = index_url.starts_with("http:") && is_private_channel(url.as_str());
    if url.scheme() == "https" || is_local { Some(url) } else { None }
}
