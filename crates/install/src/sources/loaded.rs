//! What every kind of source is turned into.

use std::fs::File;

use stockade_manifest::addon::Manifest;

use super::Origin;
use crate::forms::Form;
use crate::forms::bundle::{self, Bundle};
use crate::forms::listing::Listing;
use crate::packs::FetchedPack;
use crate::{Context, Error};

/// A source's manifest, before the user's flags are applied.
#[derive(Debug, Clone)]
pub struct Loaded {
    pub manifest: Manifest,
    pub origin: Origin,
    pub warnings: Vec<String>,
    /// The pack that held the manifest.
    pub(crate) pack: Option<FetchedPack>,
    /// The form that has to be filled in before the manifest has a command or an address.
    pub(crate) form: Option<Form>,
}

impl Loaded {
    pub(super) fn new(manifest: Manifest, origin: Origin) -> Self {
        Self { manifest, origin, warnings: Vec::new(), pack: None, form: None }
    }

    pub(super) fn from_listing(listing: Listing, origin: Origin) -> Self {
        let Listing { metadata, form, warnings } = listing;
        let manifest = Manifest { addon: metadata, ..Manifest::default() };
        Self { warnings, form: Some(form), ..Self::new(manifest, origin) }
    }

    pub(super) fn from_bundle(file: File, origin: Origin) -> Result<Self, Error> {
        let bundle = Bundle::open(file)?;
        let manifest = Manifest { addon: bundle.metadata(), ..Manifest::default() };
        Ok(Self { form: Some(Form::Bundle(bundle)), ..Self::new(manifest, origin) })
    }

    /// Returns the address of a bundle that has to be downloaded before the addon can be shown.
    pub fn bundle_to_download(&self) -> Option<&str> {
        match &self.form {
            Some(Form::UnfetchedBundle { url, .. }) => Some(url),
            _ => None,
        }
    }

    /// Downloads the bundle that [`Self::bundle_to_download`] names, if there is such a bundle.
    pub fn download_bundle(self, context: Context<'_>) -> Result<Self, Error> {
        let Some(Form::UnfetchedBundle { url, sha256 }) = &self.form else { return Ok(self) };
        let file = bundle::download(context, url, *sha256)?;
        let mut fetched = Self::from_bundle(file, self.origin)?;
        fetched.warnings = self.warnings;
        // Only a `server.json` gives a hash. Its name and version replace the bundle's.
        if sha256.is_some() {
            fetched.manifest = self.manifest;
        }
        Ok(fetched)
    }

    pub(crate) fn bundle(&self) -> Option<&Bundle> {
        self.form.as_ref().and_then(Form::bundle)
    }
}
