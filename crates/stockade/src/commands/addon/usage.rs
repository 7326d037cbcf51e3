//! `stockade addon usage`

use std::cmp::Reverse;

use serde_json::json;
use stockade_launch::UserContext;
use stockade_manifest::addon::Pricing;

use crate::args::addon::Filter;
use crate::failure::{DONE, Outcome};
use crate::ui::{self, Cell, Stream, Table, Tone};

const BAR_WIDTH: u128 = 24;

pub(super) fn run(user: &UserContext, Filter { name, format }: Filter) -> Outcome {
    let mut usage = user.store.usage()?;
    usage.servers.retain(|addon, _| name.as_ref().is_none_or(|name| name == addon));
    let cost = |addon: &str, calls| -> Option<(Pricing, f64)> {
        let pricing = user.store.receipts(&addon.parse().ok()?).ok()?.into_iter().next()?.pricing?;
        pricing.accrued(calls).map(|accrued| (pricing, accrued))
    };
    if format.json {
        let mut report = json!(usage);
        for (addon, counted) in &usage.servers {
            if let Some((pricing, cents)) = cost(addon, counted.calls) {
                report["servers"][addon]["cost"] =
                    json!({ "cents": cents, "currency": pricing.currency });
            }
        }
        ui::json(&report);
        return DONE;
    }
    if !user.store.rules().is_ok_and(|rules| rules.addons().metering) {
        ui::warn("`addons.metering` is off, so calls are not being counted");
    }
    let Some(most) = usage.servers.values().map(|counted| counted.calls.max(1)).max() else {
        ui::say("No call has been counted.");
        return DONE;
    };

    let bar = |calls: u64| {
        "█".repeat((u128::from(calls.min(most)) * BAR_WIDTH).div_ceil(most.into()) as usize)
    };
    let counts =
        |calls: u64, errors: u64| [calls, errors].map(|count| Cell::from(count.to_string()));
    let mut table = Table::with_header(&["", "CALLS", "ERRORS", ""]);
    let mut addons: Vec<_> = usage.servers.iter().collect();
    addons.sort_by_key(|(_, counted)| Reverse(counted.calls));
    for (addon, counted) in addons {
        let cost = cost(addon, counted.calls)
            .map(|(pricing, cents)| format!("  {} at {pricing}", pricing.amount(cents)));
        let last = bar(counted.calls) + &cost.unwrap_or_default();
        table.row(
            [addon.into()]
                .into_iter()
                .chain(counts(counted.calls, counted.errors))
                .chain([last.into()]),
        );
        let mut tools: Vec<_> = counted.tools.iter().collect();
        tools.sort_by_key(|(_, count)| Reverse(count.calls));
        for (tool, count) in tools {
            let (name, bar) = (format!("  {tool}").into(), Tone::Quiet.cell(bar(count.calls)));
            table.row([name].into_iter().chain(counts(count.calls, count.errors)).chain([bar]));
        }
    }
    table.print(Stream::Out);
    DONE
}
