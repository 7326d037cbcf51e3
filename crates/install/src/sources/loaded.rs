//! What every kind of source is turned into.

use std::fs::File;

use serde_json::Value;
use stockade_manifest::addon::Manifest;

use super::Origin;
use crate::forms::Form;
use crate::forms::bundle::{self, Bundle};
use crate::forms::listing::{Choice, Listing};
use crate::packs::FetchedPack;
use crate::{Context, Error, FormError};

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
    /// What a `server.json` offers besides, best first, in case its bundle is for another system.
    pub(super) other_choices: Vec<Choice>,
}

impl Loaded {
    pub(super) fn new(manifest: Manifest, origin: Origin) -> Self {
        Self {
            manifest,
            origin,
            warnings: Vec::new(),
            pack: None,
            form: None,
            other_choices: Vec::new(),
        }
    }

    pub(super) fn from_listing(listing: Listing, origin: Origin) -> Self {
        let Listing { metadata, choice, other_choices, mut warnings } = listing;
        warnings.extend(choice.warnings);
        let manifest = Manifest { addon: metadata, ..Manifest::default() };
        Self { warnings, form: Some(choice.form), other_choices, ..Self::new(manifest, origin) }
    }

    pub(super) fn from_bundle(file: File, origin: Origin) -> Result<Self, Error> {
        let bundle = Bundle::open(file)?;
        let manifest = Manifest { addon: bundle.metadata(), ..Manifest::default() };
        let form = Form::Bundle { bundle, listed: Value::Null };
        Ok(Self { form: Some(form), ..Self::new(manifest, origin) })
    }

    /// Returns the address of a bundle that has to be downloaded before the addon can be shown.
    pub fn bundle_to_download(&self) -> Option<&str> {
        match &self.form {
            Some(Form::UnfetchedBundle(bundle)) => Some(&bundle.url),
            _ => None,
        }
    }

    /// Downloads bundles until the source is one that can be shown.
    pub fn download_bundle(mut self, context: Context<'_>) -> Result<Self, Error> {
        while self.bundle_to_download().is_some() {
            self = self.download_next_bundle(context)?;
        }
        Ok(self)
    }

    /// Downloads the bundle that [`Self::bundle_to_download`] names. If that is for another system,
    /// the source's next choice takes its place, which may be a further bundle to download.
    pub fn download_next_bundle(mut self, context: Context<'_>) -> Result<Self, Error> {
        let Some(Form::UnfetchedBundle(unfetched)) = &self.form else { return Ok(self) };
        let file = bundle::download(context, &unfetched.url, unfetched.sha256)?;
        match Bundle::open(file) {
            Ok(bundle) => {
                // A `server.json`'s name and version replace the bundle's.
                if unfetched.listed.is_null() {
                    self.manifest = Manifest { addon: bundle.metadata(), ..Manifest::default() };
                }
                self.form = Some(Form::Bundle { bundle, listed: unfetched.listed.clone() });
            }
            Err(Error::Form(FormError::OtherSystem(why))) if !self.other_choices.is_empty() => {
                let next = self.other_choices.remove(0);
                self.warnings.push(format!("{} is passed over: {why}", unfetched.url));
                self.warnings.extend(next.warnings);
                self.form = Some(next.form);
            }
            Err(error) => return Err(error),
        }
        Ok(self)
    }

    pub(crate) fn bundle(&self) -> Option<&Bundle> {
        self.form.as_ref().and_then(Form::bundle)
    }
}
