//! Carries a client's timeouts over to the addon.

use stockade_manifest::timeouts::Timeouts;
use stockade_policy::config::Config;

use crate::ClientEntry;

/// The keys of clients' timeouts, each with the length of its unit in seconds.
type TimeoutKeys = [(&'static str, f64); 2];
const START_TIMEOUT_KEYS: TimeoutKeys =
    [("startup_timeout_sec", 1.0), ("startup_timeout_ms", 0.001)];
const CALL_TIMEOUT_KEYS: TimeoutKeys = [("tool_timeout_sec", 1.0), ("timeout", 0.001)];
const MAX_TIMEOUT_SECONDS: f64 = 86_400.0;

/// Sets a timeout only where a client waits longer than the gateway would. The client's own
/// timeout still applies, so the gateway's timeout must not be the shorter one.
pub(super) fn apply(entries: &[ClientEntry], timeouts: &mut Timeouts, config: &Config) {
    let start = longest(entries, START_TIMEOUT_KEYS);
    let call = longest(entries, CALL_TIMEOUT_KEYS);
    let gateway = &config.gateway;
    timeouts.start_timeout_secs = start.filter(|seconds| *seconds > gateway.start_timeout_secs);
    timeouts.call_timeout_secs = call.filter(|seconds| *seconds > gateway.call_timeout_secs);
}

/// Returns the longest timeout that any of the entries sets under the keys, in seconds.
fn longest(entries: &[ClientEntry], keys: TimeoutKeys) -> Option<u64> {
    let mut timeouts = Vec::new();
    for entry in entries {
        for (key, unit) in keys {
            if let Some(amount) = entry.value[key].as_f64() {
                timeouts.push((amount * unit).min(MAX_TIMEOUT_SECONDS) as u64);
            }
        }
    }
    timeouts.into_iter().max()
}
