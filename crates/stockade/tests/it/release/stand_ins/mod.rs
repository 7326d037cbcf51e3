//! What Stockade talks to in these scenarios, all of it on loopback or in the temporary home.

pub(super) mod marketplace;
pub(super) mod npm;
pub(super) mod web;
