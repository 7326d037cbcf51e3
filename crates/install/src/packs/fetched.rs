//! A pack that was downloaded from a registry.

use std::collections::BTreeMap;

use stockade_types::Sha256Hash;

use super::Pack;
use crate::Error;

#[derive(Debug, Clone)]
pub(crate) struct FetchedPack {
    pub(crate) pack: Pack,
    /// The hash of the downloaded file.
    pub(crate) sha256: Sha256Hash,
    pub(crate) is_yanked: bool,
}

impl FetchedPack {
    /// Adds the pack's key to `trusted_keys` if the publisher is new. Fails if another key is
    /// trusted for the publisher. A publisher is a pack's `@namespace`, in lower case.
    pub(crate) fn trust_on_first_use(
        &self,
        trusted_keys: &mut BTreeMap<String, String>,
    ) -> Result<(), Error> {
        let Pack { name, public_key, .. } = &self.pack;
        let publisher = name.split('/').next().unwrap_or_default().to_lowercase();
        let trusted = trusted_keys.entry(publisher.clone()).or_insert_with(|| public_key.clone());
        if trusted != public_key {
            let found = public_key.clone();
            return Err(Error::PublisherChanged { publisher, trusted: trusted.clone(), found });
        }
        Ok(())
    }
}
