//! The *runtimes* on this machine, which are its Nodes and Pythons, and what becomes of an addon
//! when the one that it was installed with is gone.

mod installed;
mod node;
mod upgrade;

pub use self::installed::{Runtime, RuntimeKind};
pub use self::node::{NATIVE_BUILD_FILE, find_node, fits_range, node_range_of, unmet_node_range};
pub use self::upgrade::{Outdated, Replacement, check_runtime};
