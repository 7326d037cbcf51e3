//! An addon that speaks both eras makes an offer in each, and each is approved by itself.

use serde::{Deserialize, Serialize};
use stockade_mcp::revision::{Era, Revision};

use super::{Offer, Variation};

/// What is known of the era that an offer was not made in.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OtherEra {
    Untried,
    NotSpoken,
    Spoken(Box<Offer>),
}

impl Offer {
    pub fn era(&self) -> Era {
        Revision::parse(&self.protocol_version).map_or(Era::Legacy, Revision::era)
    }

    pub fn in_other_era(&self) -> Option<&Self> {
        match &self.other_era {
            Some(OtherEra::Spoken(other)) => Some(other),
            _ => None,
        }
    }

    pub(super) fn in_other_era_mut(&mut self) -> Option<&mut Self> {
        match &mut self.other_era {
            Some(OtherEra::Spoken(other)) => Some(other),
            _ => None,
        }
    }

    /// `None` if the addon has made no offer in that era.
    pub fn in_era(&self, era: Era) -> Option<&Self> {
        if self.era() == era { Some(self) } else { self.in_other_era() }
    }

    /// The offer of that era or, if there is none, this one.
    pub fn nearest_to(&self, era: Era) -> &Self {
        self.in_era(era).unwrap_or(self)
    }

    /// Whether nobody has found out if the addon speaks the other era.
    pub fn is_other_era_untried(&self) -> bool {
        match &self.other_era {
            Some(known) => matches!(known, OtherEra::Untried),
            // Release 0.1.0 always tried the modern era first.
            None => self.era() == Era::Modern,
        }
    }

    /// Copies this offer, with `offer` in place of what it has for that offer's era.
    pub fn with_offer_for_its_era(&self, offer: Self) -> Self {
        if offer.era() == self.era() {
            return Self { other_era: self.other_era.clone(), ..offer };
        }
        let other = Self { other_era: None, ..offer };
        Self { other_era: Some(OtherEra::Spoken(Box::new(other))), ..self.clone() }
    }

    /// The approved offer, once the user has read what is withheld of `seen`. `variations` are those
    /// of the withheld items.
    ///
    /// An item that read the same in both eras is approved for both, so that the user is asked once.
    pub fn after_approving(&self, seen: &Self, variations: Vec<Variation>) -> Self {
        let Some(earlier) = self.in_era(seen.era()) else {
            let offered = seen.ids();
            let earlier = self.filtered(|item| offered.contains(&item.id()));
            return self.with_offer_for_its_era(earlier.approving(seen, variations));
        };
        let approved = self.with_offer_for_its_era(earlier.approving(seen, variations.clone()));
        let Some(other) = self.in_era(seen.era().other()) else { return approved };

        let same = other.same_items_as(earlier);
        let mut known = earlier.ids();
        known.extend(other.ids());
        let shared = Self {
            protocol_version: other.protocol_version.clone(),
            capabilities: other.capabilities.clone(),
            ..seen.filtered(|item| same.contains(&item.id()) || !known.contains(&item.id()))
        };
        approved.with_offer_for_its_era(other.approving(&shared, variations))
    }

    /// What an update approves, in each era.
    pub fn after_update_from(&self, earlier: &Self) -> Self {
        let mut approved = self.updating(earlier.nearest_to(self.era()));
        if let Some(other) = approved.in_other_era_mut() {
            *other = other.updating(earlier.nearest_to(other.era()));
        }
        approved
    }
}
