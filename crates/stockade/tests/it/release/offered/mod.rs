//! What each release offered to people and to scripts.
//!
//! Each file runs scenarios and notes [facts](super::facts) about them, which are compared with the
//! text file of the same name in each release's folder. A fact starts with the label of its step,
//! so a step must keep its label once a release has recorded it.

mod addons;
mod clients;
mod commands;
mod completeness;
mod console;
mod exit_codes;
mod gateway;
mod http;
mod keys;
mod oracles;
mod organisations;
mod plugins;
mod scenario;
mod settings;
mod toml_lines;
mod words;
