//! A setting's value, and how two values of one setting compare.

use std::path::Path;

use serde::Serialize;
use stockade_document::Document;
use stockade_types::hosts::HostRule;
use stockade_types::{ByteSize, ReleaseAge, Target};

use crate::addon_policy::{Admission, SandboxMode};
use crate::asking::Via;
use crate::console::Release;
use crate::flow::{FlowMode, LabelOverrides};
use crate::secret_detection::Patterns;

/// The glob that matches every tool.
pub(super) const EVERY_TOOL: &str = "*";

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Value {
    Switch(bool),
    Number(u64),
    Size(ByteSize),
    Age(ReleaseAge),
    Path(String),
    Admission(Admission),
    Sandbox(SandboxMode),
    Release(Release),
    Flow(FlowMode),
    Labels(LabelOverrides),
    Via(Via),
    /// The address of one pack registry. An empty address stands for every registry.
    Registry(String),
    Accounts(Vec<String>),
    Targets(Vec<Target>),
    /// `None` stands for every host.
    Hosts(Option<Vec<HostRule>>),
    /// Paths that each stand for all below them too. `None` stands for every path.
    Trees(Option<Vec<String>>),
    /// `None` stands for every port.
    Ports(Option<Vec<u16>>),
    Paths(Vec<String>),
    /// `None` stands for no cap.
    SizeCap(Option<ByteSize>),
    /// `None` stands for no cap.
    NumberCap(Option<u32>),
    Globs(Vec<String>),
    Patterns(Patterns),
}

impl Value {
    pub fn to_json(&self) -> serde_json::Value {
        serde_json::json!(self)
    }

    /// Reads what a user typed as a value of the same kind as `self`. Text that does not fit stays
    /// text, so that the config's own check refuses it with its usual message.
    pub fn parse_replacement(&self, typed: &str) -> serde_json::Value {
        match self {
            Self::Switch(_) | Self::Number(_) | Self::NumberCap(_) => parse_toml(typed),
            Self::Ports(_) if typed.trim_start().starts_with('[') => parse_toml(typed),
            Self::Ports(_) => parse_toml(&format!("[{typed}]")),
            Self::Labels(_) => parse_labels(typed),
            Self::Size(_)
            | Self::SizeCap(_)
            | Self::Age(_)
            | Self::Path(_)
            | Self::Admission(_)
            | Self::Sandbox(_)
            | Self::Release(_)
            | Self::Flow(_)
            | Self::Via(_)
            | Self::Registry(_) => typed.trim_matches('"').into(),
            Self::Accounts(_)
            | Self::Targets(_)
            | Self::Hosts(_)
            | Self::Trees(_)
            | Self::Paths(_)
            | Self::Globs(_)
            | Self::Patterns(_) => parse_list(typed),
        }
    }

    /// Whether `self` is at most `other`: no greater as a number, on only if `other` is on, and as
    /// a list covered by `other`. The answer is no for values that cannot be compared, which makes
    /// such a change ask.
    pub(super) fn is_within(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Switch(own), Self::Switch(other)) => own <= other,
            (Self::Number(own), Self::Number(other)) => own <= other,
            (Self::Size(own), Self::Size(other)) => own <= other,
            (Self::Age(own), Self::Age(other)) => own <= other,
            (Self::Sandbox(own), Self::Sandbox(other)) => own <= other,
            (Self::Via(own), Self::Via(other)) => own <= other,
            (Self::Release(own), Self::Release(other)) => own <= other,
            (Self::Flow(own), Self::Flow(other)) => own <= other,
            (Self::Labels(own), Self::Labels(other)) => other.are_as_strict_as(own),
            (Self::Admission(Admission::Closed), Self::Admission(_))
            | (Self::Admission(_), Self::Admission(Admission::Open)) => true,
            (Self::Registry(own), Self::Registry(other)) => {
                let other = other.trim_end_matches('/');
                other.is_empty() || other == own.trim_end_matches('/')
            }
            (Self::Accounts(own), Self::Accounts(other)) => is_covered(own, other, String::eq),
            (Self::Targets(own), Self::Targets(other)) => is_covered(own, other, Target::covers),
            (Self::Hosts(_), Self::Hosts(None))
            | (Self::Trees(_), Self::Trees(None))
            | (Self::Ports(_), Self::Ports(None))
            | (Self::SizeCap(_), Self::SizeCap(None))
            | (Self::NumberCap(_), Self::NumberCap(None)) => true,
            (Self::Trees(Some(own)), Self::Trees(Some(other))) => {
                is_covered(own, other, |wider, path| Path::new(path).starts_with(wider))
            }
            (Self::Ports(Some(own)), Self::Ports(Some(other))) => is_covered(own, other, u16::eq),
            (Self::Paths(own), Self::Paths(other)) => is_covered(own, other, String::eq),
            (Self::SizeCap(Some(own)), Self::SizeCap(Some(other))) => own <= other,
            (Self::NumberCap(Some(own)), Self::NumberCap(Some(other))) => own <= other,
            (Self::Hosts(Some(own)), Self::Hosts(Some(other))) => {
                is_covered(own, other, HostRule::covers)
            }
            (Self::Globs(own), Self::Globs(other)) => {
                is_covered(own, other, |wider, glob| wider == glob || wider == EVERY_TOOL)
            }
            (Self::Patterns(own), Self::Patterns(other)) => other.includes(own),
            _ => self == other,
        }
    }
}

fn is_covered<T>(items: &[T], others: &[T], covers: impl Fn(&T, &T) -> bool) -> bool {
    items.iter().all(|item| others.iter().any(|other| covers(other, item)))
}

fn parse_toml(typed: &str) -> serde_json::Value {
    match Document::toml(format!("value = {typed}").as_bytes()) {
        Ok(document) => document.value("value"),
        Err(_) => typed.into(),
    }
}

/// Takes a list, a switch, and a table with or without its braces.
fn parse_labels(typed: &str) -> serde_json::Value {
    let typed = typed.trim();
    if typed.starts_with(['{', '[']) || ["true", "false"].contains(&typed) {
        parse_toml(typed)
    } else if typed.contains('=') {
        parse_toml(&format!("{{ {typed} }}"))
    } else {
        parse_list(typed)
    }
}

/// Takes `a,b` as well as `["a", "b"]`.
fn parse_list(typed: &str) -> serde_json::Value {
    if typed.trim_start().starts_with('[') {
        return parse_toml(typed);
    }
    typed.split(',').map(str::trim).filter(|item| !item.is_empty()).collect()
}
