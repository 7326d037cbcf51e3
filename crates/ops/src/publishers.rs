//! The keys that pack publishers are trusted with. An install trusts the first key that it sees.

use stockade_store::audit::ChangeEvent;

use crate::context::Ops;
use crate::error::Error;
use crate::plan::{Committing, Consent, Done, Plan};

/// Forgets a publisher's key, so that the next key seen is trusted.
pub struct ForgetKey {
    publisher: String,
    public_key: String,
}

impl ForgetKey {
    pub fn plan(ops: &Ops, publisher: &str) -> Result<Self, Error> {
        let publisher = format!("@{}", publisher.trim_start_matches('@').to_lowercase());
        let Some(public_key) = ops.store().trusted_publishers()?.remove(&publisher) else {
            return Err(Error::NoPublisherKey(publisher));
        };
        Ok(Self { publisher, public_key })
    }
}

impl Plan for ForgetKey {
    /// The publisher, as `@name`.
    type Outcome = String;

    fn consent(&self) -> Consent {
        let Self { publisher, public_key } = self;
        Consent::Widening(format!("Accept another key than {public_key} from {publisher}?"))
    }

    fn perform(self, ops: &Ops, _: Committing) -> Result<Done<String>, Error> {
        let Self { publisher, public_key } = self;
        let store = ops.store().lock()?;
        let mut keys = store.trusted_publishers()?;
        // The consent was for the key that the user was shown.
        if keys.remove(&publisher).as_ref() != Some(&public_key) {
            return Err(Error::PublisherKeyChangedMeanwhile(publisher));
        }
        store.save_trusted_publishers(keys)?;
        let event = ChangeEvent::PublisherKeyForgotten { publisher: publisher.clone(), public_key };
        Ok(Done::logged(publisher, [event]))
    }
}
