//! A second front end, which has scripted answers and a temporary home.

mod consent;
mod front_end;
mod records;
mod settings;
