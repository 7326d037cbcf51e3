//! How the policies narrow a launch that they allow, in words.

use stockade_launch::{Launch, PluginLaunch, UserContext};
use stockade_permissions::{Isolation, Permissions};
use stockade_policy::rules::Rules;
use stockade_policy::server::ServerEntry;
use stockade_types::template;

pub(super) fn of_addon(user: &UserContext, rules: &Rules, server: &ServerEntry) -> Vec<String> {
    let without = without_policies(rules);
    let mut caps = Vec::new();
    if !server.transport.is_remote() {
        caps = narrowing(&without.addon_isolation(server), &rules.addon_isolation(server));
        caps.extend(left_out(Launch::addon(user, rules, server).denied_within_grants()));
    }
    if rules.masks_addon(server) && !without.masks_addon(server) {
        caps.push("secrets in its answers are masked".to_owned());
    }
    let mut labels = server.labels.clone();
    labels.drop_removals();
    if !rules.may_remove_labels() && labels != server.labels {
        caps.push("it keeps the labels that its entry takes away".to_owned());
    }
    caps
}

pub(super) fn of_plugin(launch: &PluginLaunch<'_>) -> Vec<String> {
    let without = without_policies(launch.rules);
    let free = PluginLaunch { rules: &without, ..*launch };
    let mut caps = narrowing(&free.isolation(), &launch.isolation());
    caps.extend(left_out(launch.denied_within_grants()));
    caps
}

fn without_policies(rules: &Rules) -> Rules {
    let mut without = Rules { config: rules.config.clone(), ..Rules::default() };
    without.config.addons = Default::default();
    without
}

fn left_out(paths: Vec<String>) -> Option<String> {
    (!paths.is_empty()).then(|| format!("its grants leave out {}", paths.join(", ")))
}

fn narrowing(free: &Isolation, held: &Isolation) -> Vec<String> {
    let Some(held) = held.permissions() else { return Vec::new() };
    let mut caps = Vec::new();
    let unconfined = Permissions {
        read: held.read.clone(),
        write: held.write.clone(),
        ..Permissions::default()
    };
    let free = free.permissions().unwrap_or_else(|| {
        caps.push("it is sandboxed".to_owned());
        &unconfined
    });
    let list = |paths: &[String]| match paths {
        [] => "its own folder".to_owned(),
        _ => paths.iter().map(|path| template::display(path)).collect::<Vec<_>>().join(", "),
    };
    if held.write != free.write {
        caps.push(format!("it writes only {}", list(&held.write)));
    }
    let readable = [&held.read[..], &held.write].concat();
    if held.read != free.read && !readable.iter().any(|path| path == "/") {
        caps.push(format!("it reads only {}", list(&readable)));
    }
    let mut protected = held.protect.clone();
    protected.retain(|path| !free.protect.contains(path));
    if !protected.is_empty() {
        caps.push(format!("it cannot write {}", list(&protected)));
    }
    if let Some(memory) = held.total_memory.filter(|_| held.total_memory != free.total_memory) {
        caps.push(format!("at most {memory} of memory"));
    }
    if let Some(processes) = held.processes.filter(|_| held.processes != free.processes) {
        caps.push(format!("at most {processes} processes"));
    }
    caps
}
