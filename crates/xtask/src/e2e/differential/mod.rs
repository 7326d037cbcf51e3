//! Runs the same programs directly and confined, and compares their results case by case.
//! `differences.toml` lists every difference that may occur, with its reason.

mod account;
mod comparison;
mod cpython;
mod fixtures;
mod listed;
mod mode;
mod programs;
mod runtimes;

pub(super) use self::cpython::{cpython_files, cpython_processes};
pub(super) use self::fixtures::build_musl_program;
pub(super) use self::mode::Mode;
pub(super) use self::programs::{programs, system_calls};
pub(super) use self::runtimes::runtimes;
