//! The contract's `[pricing]` and its paid-listing gate.

use serde_json::json;

use crate::{Shorthand, listing, world};

#[test]
fn the_gate_names_exactly_what_blocks_a_paid_listing() {
    let w = world();
    let mut sound = listing("sound", json!({ "verified": true }));
    sound["mcp"]["sha256"] = "a".repeat(64).into();
    sound["pricing"] = json!({ "price_cents": 1900 });
    w.override_registry(&[sound]);
    w.manifest("hopeful", "verified = true\n[mcp]\ncommand = 'npx'\nargs = ['x']\n[pricing]\nmodel = 'usage'\ncurrency = 'xyz'");
    w.manifest("free", "[mcp]\ncommand = 'srv'\n[pricing]\nprice_cents = 0");
    let lines = [
        "addon audit sound",
        "addon audit ~/src/hopeful",
        "addon audit ~/src/free",
        "addon registry validate",
    ];
    insta::assert_snapshot!(lines.map(|line| w.run(line).ok().to_string()).join("\n"));
}

#[test]
fn a_price_is_shown_before_consent() {
    let w = world();
    w.manifest("paid", "[mcp]\ncommand = 'MOCK'\n[pricing]\nprice_cents = 500\ncurrency = 'jpy'");
    w.run("addon add ~/src/paid").fails_with("500 JPY once");
    w.manifest("paid", "[pricing]\nmodel = 'monthly'");
    w.run("addon info ~/src/paid").fails_with("`pricing.model`");
}
