//! The settings that take effect, once every policy has had its say.

use crate::addon_policy::{AddonPolicy, Admission};
use crate::config::Config;
use crate::rules::Rules;

/// The user's config as the policies tighten it. The result is for showing: two allowlists cannot
/// be written as one, so the checks in [`Rules`] ask each policy by itself.
pub fn in_force(rules: &Rules) -> Config {
    let mut config = Config { addons: rules.addons(), ..rules.config.clone() };
    apply_strictest_admission(&mut config.addons, rules);
    apply_host_limits(&mut config.addons, rules);
    config.plugins.confine = rules.confines_plugins();
    if config.addons.require_redaction {
        config.secret_detection.enabled = true;
        for entry in &mut config.gateway.entries {
            if let Ok(server) = &mut entry.server {
                server.redact = true;
            }
        }
    }
    config
}

fn apply_strictest_admission(own: &mut AddonPolicy, rules: &Rules) {
    let org_policies = rules.org_policies.iter().map(|org| &org.addons);
    let Some(strictest) = org_policies.max_by_key(|org| org.policy) else { return };
    if own.policy == Admission::Open || strictest.policy == Admission::Closed {
        own.policy = strictest.policy;
        if !strictest.allowlist.is_empty() {
            own.allowlist.clone_from(&strictest.allowlist);
        }
    }
}

fn apply_host_limits(own: &mut AddonPolicy, rules: &Rules) {
    for org in &rules.org_policies {
        let Some(limit) = &org.addons.allowed_hosts else { continue };
        let hosts = own.allowed_hosts.get_or_insert_with(|| limit.clone());
        hosts.retain(|host| limit.iter().any(|allowed| allowed.covers(host)));
    }
}
