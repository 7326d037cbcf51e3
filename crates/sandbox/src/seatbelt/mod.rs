//! Seatbelt, the sandbox of macOS. Tests compile this module on Linux too, to check the profile.

pub(crate) mod profile;
pub(crate) mod system;
