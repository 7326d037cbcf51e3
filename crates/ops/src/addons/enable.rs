//! Enables and disables an addon. Its entry is approved already, so neither needs consent.

use stockade_store::audit::ChangeEvent;

use crate::context::Ops;
use crate::error::Error;
use crate::plan::{Committing, Consent, Done, Plan};

pub struct SetEnabled {
    name: String,
    enabled: bool,
}

pub enum Enablement {
    Enabled,
    /// The addon is enabled, and is not served because `gateway.enabled` is off.
    EnabledWithGatewayOff,
    Disabled,
}

impl SetEnabled {
    pub fn enable(name: &str) -> Self {
        Self { name: name.to_owned(), enabled: true }
    }

    pub fn disable(name: &str) -> Self {
        Self { name: name.to_owned(), enabled: false }
    }
}

impl Plan for SetEnabled {
    type Outcome = Enablement;

    fn consent(&self) -> Consent {
        Consent::NotNeeded
    }

    fn perform(self, ops: &Ops, _: Committing) -> Result<Done<Enablement>, Error> {
        let Self { name: addon, enabled } = self;
        let gateway_is_on = ops.config()?.gateway.enabled;
        stockade_install::set_enabled(ops.store(), &addon, enabled)?;
        if !enabled {
            return Ok(Done::logged(Enablement::Disabled, [ChangeEvent::AddonDisabled { addon }]));
        }
        let outcome =
            if gateway_is_on { Enablement::Enabled } else { Enablement::EnabledWithGatewayOff };
        Ok(Done::logged(outcome, [ChangeEvent::AddonEnabled { addon }]))
    }
}
