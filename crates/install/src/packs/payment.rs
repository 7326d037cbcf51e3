//! Reads a registry's "402 Payment Required" answer.

use serde_json::Value;
use stockade_diagnostics::text;
use stockade_manifest::addon::{Billing, Pricing};

const MESSAGE_KEYS: &[&str] = &["error", "message", "checkout_url", "url"];
const MAX_MESSAGE_LENGTH: usize = 200;

/// Describes the price, followed by the registry's own messages, on one line.
pub(super) fn describe_terms(body: &str) -> String {
    let answer: Value = serde_json::from_str(body).unwrap_or_default();
    let pricing = read_pricing(&answer);
    let mut terms = if pricing.charges() {
        format!("it costs {pricing}")
    } else {
        "the registry names no price".to_owned()
    };

    let mut messages: Vec<_> =
        MESSAGE_KEYS.iter().filter_map(|key| field(&answer, key).as_str()).collect();
    // A body that is not JSON is the message itself.
    if answer.is_null() && !body.trim().is_empty() {
        messages.push(body.trim());
    }
    for message in messages {
        terms.push_str("; ");
        terms.push_str(&text::one_line(&text::shorten(message, MAX_MESSAGE_LENGTH)));
    }
    terms
}

fn read_pricing(answer: &Value) -> Pricing {
    let usage_price = field(answer, "usage_price_per_1k_cents").as_u64().unwrap_or(0);
    Pricing {
        price_cents: field(answer, "price_cents").as_u64().unwrap_or(0),
        currency: field(answer, "currency").as_str().unwrap_or("usd").to_lowercase(),
        model: if usage_price > 0 { Billing::Usage } else { Billing::OneTime },
        usage_price_per_1k_cents: usage_price,
    }
}

/// Returns a field, which may be at the top level or under `pricing`.
fn field<'a>(answer: &'a Value, key: &str) -> &'a Value {
    if answer[key].is_null() { &answer["pricing"][key] } else { &answer[key] }
}
