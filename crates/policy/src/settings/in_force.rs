//! The settings that take effect, once every policy has had its say.

use std::path::Path;

use stockade_permissions::append_new;

use crate::addon_policy::{AddonPolicy, Admission};
use crate::config::Config;
use crate::rules::Rules;

/// The user's config as the policies tighten it. The result is for showing: two allowlists cannot
/// be written as one, so the checks in [`Rules`] ask each policy by itself.
pub fn in_force(rules: &Rules) -> Config {
    let mut config = Config { addons: rules.addons(), ..rules.config.clone() };
    apply_strictest_admission(&mut config.addons, rules);
    apply_local_reach(&mut config.addons, rules);
    apply_path_caps(&mut config.addons, rules);
    apply_host_limits(&mut config.addons, rules);
    for org in &rules.org_policies {
        config.tools.ask.add_all(&org.tools.ask);
        config.tools.deny.add_all(&org.tools.deny);
    }
    config.plugins.confine = rules.confines_plugins();
    apply_flow_mode(&mut config, rules);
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

fn apply_flow_mode(config: &mut Config, rules: &Rules) {
    config.flow.mode = rules.flow_mode();
    if !rules.may_remove_labels() {
        for server in config.gateway.entries.iter_mut().flat_map(|entry| &mut entry.server) {
            server.labels.drop_removals();
        }
    }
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

fn apply_local_reach(own: &mut AddonPolicy, rules: &Rules) {
    let mut sockets = own.allowed_sockets().map(<[String]>::to_vec);
    let mut ports = own.allowed_listen().map(<[u16]>::to_vec);
    for org in &rules.org_policies {
        if let Some(limit) = org.addons.allowed_sockets() {
            sockets = Some(common_paths(sockets.as_deref().unwrap_or(limit), limit));
        }
        if let Some(limit) = org.addons.allowed_listen() {
            ports.get_or_insert_with(|| limit.to_vec()).retain(|port| limit.contains(port));
        }
    }
    own.local_reach.allowed_sockets = sockets;
    own.local_reach.allowed_listen = ports;
}

fn apply_path_caps(own: &mut AddonPolicy, rules: &Rules) {
    let narrow = |own: &mut Option<Vec<String>>, limit: &Option<Vec<String>>| {
        if let Some(limit) = limit {
            *own = Some(common_paths(own.as_deref().unwrap_or(limit), limit));
        }
    };
    for org in &rules.org_policies {
        narrow(&mut own.path_caps.allowed_read, &org.addons.path_caps.allowed_read);
        narrow(&mut own.path_caps.allowed_write, &org.addons.path_caps.allowed_write);
    }
}

/// The paths that both lists allow, where a folder allows all that is below it.
fn common_paths(own: &[String], limit: &[String]) -> Vec<String> {
    let is_within = |path: &String, list: &[String]| {
        list.iter().any(|wider| Path::new(path).starts_with(wider))
    };
    let mut common: Vec<_> = own.iter().filter(|path| is_within(path, limit)).cloned().collect();
    let narrower = limit.iter().filter(|path| is_within(path, own));
    append_new(&mut common, &narrower.cloned().collect::<Vec<_>>());
    common
}
