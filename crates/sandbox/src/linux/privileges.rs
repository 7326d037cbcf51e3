//! Takes privileges and resources away from the calling process, for good.

use std::io;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use rustix::thread::{
    CapabilitySet, CapabilitySets, capabilities, remove_capability_from_bounding_set,
    set_capabilities, set_no_new_privs,
};

/// Drops every Linux capability, and sets `no_new_privs` so that not even root's `execve` can
/// bring a capability back.
pub(super) fn drop_capabilities() -> io::Result<()> {
    set_no_new_privs(true)?;
    if capabilities(None)?.effective.contains(CapabilitySet::SETPCAP) {
        for bit in 0..u64::BITS {
            let capability = CapabilitySet::from_bits_retain(1 << bit);
            // The call fails for the first capability that this kernel does not have.
            if remove_capability_from_bounding_set(capability).is_err() {
                break;
            }
        }
    }
    let none = CapabilitySet::empty();
    set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })?;
    Ok(())
}

/// Sets both the soft and the hard limit to `value`, or to the hard limit if that is lower.
pub(super) fn lower_limit(resource: Resource, value: u64) -> rustix::io::Result<()> {
    let limit = match getrlimit(resource).maximum {
        Some(hard_limit) => value.min(hard_limit),
        None => value,
    };
    setrlimit(resource, Rlimit { current: Some(limit), maximum: Some(limit) })
}
