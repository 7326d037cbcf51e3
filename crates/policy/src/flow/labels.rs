//! The three labels, as a set and with their reasons.

use std::fmt;

use serde::{Serialize, Serializer};
use stockade_document::choices;

choices! {
    Label {
        /// Its answers may hold the user's files, or what a local service or an account has.
        Private = "private",
        /// Its answers may hold what anyone has written.
        Untrusted = "untrusted",
        /// Its arguments may reach a host that the user did not name.
        Outward = "outward",
    }
}

impl Label {
    pub const ALL: [Self; 3] = [Self::Private, Self::Untrusted, Self::Outward];
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct LabelSet([bool; 3]);

impl LabelSet {
    pub fn has(self, label: Label) -> bool {
        self.0[label as usize]
    }

    pub fn set(&mut self, label: Label, is_on: bool) {
        self.0[label as usize] = is_on;
    }

    pub fn is_empty(self) -> bool {
        self == Self::default()
    }

    pub fn union(self, other: Self) -> Self {
        Self(Label::ALL.map(|label| self.has(label) || other.has(label)))
    }

    pub fn iter(self) -> impl Iterator<Item = Label> {
        Label::ALL.into_iter().filter(move |label| self.has(*label))
    }
}

/// Writes `private, outward`, or `none`.
impl fmt::Display for LabelSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_empty() {
            return f.write_str("none");
        }
        f.write_str(&self.iter().map(Label::label).collect::<Vec<_>>().join(", "))
    }
}

impl Serialize for LabelSet {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_seq(self.iter())
    }
}

/// An extension's labels. As JSON, this is an object from each label to its reason.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Labels {
    reasons: [Option<String>; 3],
    /// Whether a call is private if it names an address on this machine or its network.
    pub is_private_at_local_addresses: bool,
}

impl Labels {
    /// Each reason is a sentence without its full stop, such as `it reads ~/notes`.
    pub fn iter(&self) -> impl Iterator<Item = (Label, &str)> {
        Label::ALL.into_iter().filter_map(|label| Some((label, self.reason(label)?)))
    }

    pub fn reason(&self, label: Label) -> Option<&str> {
        self.reasons[label as usize].as_deref()
    }

    pub fn to_set(&self) -> LabelSet {
        LabelSet(Label::ALL.map(|label| self.reason(label).is_some()))
    }

    /// A label keeps the first reason that it is given.
    pub(super) fn add(&mut self, label: Label, reason: impl Into<String>) {
        self.reasons[label as usize].get_or_insert_with(|| reason.into());
    }

    pub(super) fn add_all(&mut self, reason: &str) {
        for label in Label::ALL {
            self.add(label, reason);
        }
    }

    pub(super) fn remove(&mut self, label: Label) {
        self.reasons[label as usize] = None;
        if label == Label::Private {
            self.is_private_at_local_addresses = false;
        }
    }
}

impl Serialize for Labels {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_map(self.iter())
    }
}
