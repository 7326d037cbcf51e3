//! The oracle SDK's public API. An item that goes, or changes its signature, stops this compiling.
//!
//! Most of it can be called only inside an oracle's sandbox, so it is named here and not run.

use std::collections::BTreeMap;
use std::error::Error;
use std::fmt::Debug;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use stockade_oracle_sdk as sdk;

// Since 0.1.0.
const _: fn(bool) -> ! = sdk::answer;
const _: fn() -> ! = sdk::fail;
const _: fn() -> io::Result<Vec<u8>> = sdk::bytes;
const _: fn() -> &'static File = sdk::file;
const _: fn() -> io::Result<u64> = sdk::size;
const _: fn(&str) -> io::Result<String> = sdk::input;
const _: fn() -> io::Result<BTreeMap<String, String>> = sdk::inputs;
const _: fn(&str) = sdk::detail;
const _: sdk::Result<u8> = Ok::<u8, Box<dyn Error>>(0);
const _: fn(Box<dyn FnOnce() -> sdk::Result<bool>>) -> ! = |question| sdk::run(question);
const _: fn(&str, &str) = |folder, binary| sdk::harness::check(folder, binary);
const _: fn(&Path, PathBuf) = |folder, binary| sdk::harness::check(folder, binary);
const _: sdk::Detail = with_the_traits_of_detail(sdk::Detail);

const fn with_the_traits_of_detail<T>(detail: T) -> T
where
    T: Write + Debug + Copy + Default + Send + Sync,
{
    detail
}
