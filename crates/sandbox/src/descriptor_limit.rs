//! The soft limit on open files. An owner raises its own, and its programs keep the one that they
//! would have had without it, since some break on high descriptors or close every possible one.

use std::io;
use std::sync::OnceLock;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

static INHERITED: OnceLock<u64> = OnceLock::new();

/// Raises this process's soft limit to `wanted`, or as near as the hard limit allows.
pub fn raise_descriptor_limit(wanted: u64) {
    // `None` means that there is no limit.
    let Rlimit { current: Some(current), maximum } = getrlimit(Resource::Nofile) else { return };
    let raised = wanted.min(maximum.unwrap_or(u64::MAX));
    if current < raised {
        INHERITED.get_or_init(|| current);
        // Everything also works under the present limit, with fewer connections.
        let _ = setrlimit(Resource::Nofile, Rlimit { current: Some(raised), maximum });
    }
}

/// The soft limit that this process was started with, if it has raised the limit since.
pub fn inherited_descriptor_limit() -> Option<u64> {
    INHERITED.get().copied()
}

pub(crate) fn set_soft_limit(count: u64) -> io::Result<()> {
    let maximum = getrlimit(Resource::Nofile).maximum;
    let current = Some(count.min(maximum.unwrap_or(u64::MAX)));
    Ok(setrlimit(Resource::Nofile, Rlimit { current, maximum })?)
}
