//! Builds the `sandbox-exec` profile for a confinement. The profile denies by default.

use std::path::Path;

use super::rules::Rules;
use super::system::System;
use super::{files, fixed, network};
use crate::Confinement;

/// `cwd` is the real path of the folder that the program starts in.
pub(crate) fn build(confinement: &Confinement, system: &System, cwd: &Path) -> Rules {
    // No `..` here, so that a new grant does not compile until it is given a rule or a report.
    let Confinement {
        // These become rules.
        paths: _,
        system_exclusions: _,
        write_grants: _,
        protected: _,
        programs: _,
        network: _,
        sockets: _,
        loopback_ports: _,
        // The report says that these are not enforced.
        listen_ports: _,
        listing_mirror: _,
        watches_paths: _,
        max_memory_bytes: _,
        max_total_memory_bytes: _,
        max_tasks: _,
        // These grant and guard nothing.
        links: _,
        absent: _,
        reports_denials: _,
        max_landlock_abi: _,
        namespaces: _,
    } = confinement;

    let mut rules = Rules { text: fixed::OPENING.concat(), ..Rules::default() };
    files::add(&mut rules, confinement, system);
    files::allow_getcwd(&mut rules, confinement, cwd);
    network::add(&mut rules, confinement);
    rules.text += fixed::CLOSING;
    rules
}
