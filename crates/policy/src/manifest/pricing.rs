//! The `[pricing]` table.

use serde::Serialize;

use crate::document::{Problem, Table};

choices! {
    #[derive(Default)]
    Billing { #[default] OneTime = "one_time", Usage = "usage" }
}

/// An ill-formed price still loads: the paid-listing gate reports it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Pricing {
    pub price_cents: u64,
    pub currency: String,
    pub model: Billing,
    pub usage_price_per_1k_cents: u64,
}

impl Pricing {
    pub fn read(mut table: Table<'_>) -> Result<Self, Problem> {
        let pricing = Self {
            price_cents: table.or_default("price_cents")?,
            currency: table.optional("currency")?.unwrap_or_else(|| "usd".to_owned()),
            model: table.or_default("model")?,
            usage_price_per_1k_cents: table.or_default("usage_price_per_1k_cents")?,
        };
        table.warn_unknown();
        Ok(pricing)
    }
}
