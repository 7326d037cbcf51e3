//! Popular servers do real work in each mode of confinement, and unconfined as the control.

pub(super) mod browsers;
pub(super) mod definitions;
pub(super) mod guided;
pub(super) mod kubernetes;
pub(super) mod postgres;
pub(super) mod runtimes;
pub(super) mod serena;
mod session;
mod subject;
