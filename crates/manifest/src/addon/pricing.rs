//! The `[pricing]` table.

use std::fmt;

use iso_currency::Currency;
use serde::{Deserialize, Serialize};
use stockade_document::{Problem, Table, choices};

choices! {
    #[derive(Default, Deserialize)]
    Billing { #[default] OneTime = "one_time", Usage = "usage" }
}

/// An addon's price. An ill-formed price still loads, and the audit reports what is wrong with it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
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

    pub fn charges(&self) -> bool {
        self.price_cents > 0 || self.model == Billing::Usage
    }

    /// The currency, if `currency` is an ISO 4217 code in lower case.
    pub(crate) fn known_currency(&self) -> Option<Currency> {
        if !self.currency.bytes().all(|c| c.is_ascii_lowercase()) {
            return None;
        }
        Currency::from_code(&self.currency.to_ascii_uppercase())
    }

    /// What this many calls cost, in the currency's smallest unit. A one-time price gives `None`.
    pub fn accrued(&self, calls: u64) -> Option<f64> {
        let thousands = calls as f64 / 1000.0;
        (self.model == Billing::Usage).then_some(thousands * self.usage_price_per_1k_cents as f64)
    }

    /// Formats an amount that is given in the currency's smallest unit, such as cents. A fraction
    /// of that unit gets three more decimals.
    pub fn amount(&self, smallest_units: f64) -> String {
        let exponent = self.known_currency().and_then(Currency::exponent).unwrap_or(2);
        let value = smallest_units / 10f64.powi(exponent.into());
        let extra_decimals = if smallest_units.fract() == 0.0 { 0 } else { 3 };
        let decimals = usize::from(exponent) + extra_decimals;
        format!("{value:.decimals$} {}", self.currency.to_uppercase())
    }
}

impl fmt::Display for Pricing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.model {
            Billing::OneTime if self.price_cents == 0 => f.write_str("free"),
            Billing::OneTime => write!(f, "{} once", self.amount(self.price_cents as f64)),
            Billing::Usage => {
                write!(f, "{} for 1,000 calls", self.amount(self.usage_price_per_1k_cents as f64))
            }
        }
    }
}
