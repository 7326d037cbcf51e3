//! The system call filters, which close what Landlock leaves open.
//!
//! `rules` and `socket_rules` hold the filter for programs, and `allowlist` the filter for oracles. Both are lists
//! of the rules that `rule_list` defines. `bpf` compiles a list, and `install` loads the result.

mod allowlist;
mod bpf;
mod install;
mod rule_list;
mod rules;
mod socket_rules;

pub(super) use self::allowlist::ExecToken;
pub(crate) use self::install::{can_create_listener, is_available};
pub(super) use self::install::{install, install_for_oracle};
pub(super) use self::rules::{LISTING_MASK, PLAIN_READ_MASK, SYS_FCHMODAT2};
pub(super) use self::socket_rules::SOCKET_TYPE_MASK;
