//! How often each tool was called, and what that has cost.

use std::collections::BTreeMap;

use stockade_manifest::addon::Pricing;
use stockade_store::ServerUsage;

use crate::context::Ops;
use crate::error::Error;

pub struct UsageReport {
    pub addons: BTreeMap<String, ServerUsage>,
    /// For the addons that charge by the call.
    pub costs: BTreeMap<String, Cost>,
    pub is_metering: bool,
}

pub struct Cost {
    pub pricing: Pricing,
    pub cents: f64,
}

/// The counts of one addon, or of all.
pub fn usage(ops: &Ops, only: Option<&str>) -> Result<UsageReport, Error> {
    let mut addons = ops.store().usage()?.servers;
    addons.retain(|addon, _| only.is_none_or(|only| only == addon));
    let mut costs = BTreeMap::new();
    for (addon, counted) in &addons {
        if let Some(cost) = cost(ops, addon, counted.calls) {
            costs.insert(addon.clone(), cost);
        }
    }
    let is_metering = ops.rules().is_ok_and(|rules| rules.addons().metering);
    Ok(UsageReport { addons, costs, is_metering })
}

fn cost(ops: &Ops, addon: &str, calls: u64) -> Option<Cost> {
    let receipts = ops.store().receipts(&addon.parse().ok()?).ok()?;
    let pricing = receipts.into_iter().next()?.pricing?;
    let cents = pricing.accrued(calls)?;
    Some(Cost { pricing, cents })
}
