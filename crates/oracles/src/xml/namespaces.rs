//! Tracks which namespace each prefix stands for, by the rules of Namespaces in XML 1.0.

use std::collections::HashMap;

const XML: &str = "http://www.w3.org/XML/1998/namespace";
const XMLNS: &str = "http://www.w3.org/2000/xmlns/";

/// An element's or an attribute's name. The prefix is empty if there is none.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Name<'a> {
    pub(super) prefix: &'a str,
    pub(super) local: &'a str,
}

impl<'a> Name<'a> {
    pub(super) fn parse(name: &'a str) -> Self {
        let (prefix, local) = name.split_once(':').unwrap_or(("", name));
        Self { prefix, local }
    }

    /// Returns the prefix that an attribute of this name declares.
    pub(super) fn declared_prefix(self) -> Option<&'a str> {
        match (self.prefix, self.local) {
            ("", "xmlns") => Some(""),
            ("xmlns", prefix) => Some(prefix),
            _ => None,
        }
    }
}

#[derive(Default)]
pub(super) struct Namespaces<'a> {
    /// For each prefix, its namespaces from the outermost to the innermost.
    bindings: HashMap<&'a str, Vec<String>>,
    /// The prefixes in scope, in the order of their declarations.
    declared: Vec<&'a str>,
}

impl<'a> Namespaces<'a> {
    /// Returns whether the declaration is allowed.
    pub(super) fn declare(&mut self, prefix: &'a str, namespace: &str) -> bool {
        self.bindings.entry(prefix).or_default().push(namespace.to_owned());
        self.declared.push(prefix);
        let undeclares_prefix = !prefix.is_empty() && namespace.is_empty();
        let is_reserved = prefix == "xmlns" || namespace == XMLNS;
        !undeclares_prefix && !is_reserved && (prefix == "xml") == (namespace == XML)
    }

    pub(super) fn resolve(&self, prefix: &str) -> Option<&str> {
        match self.bindings.get(prefix).and_then(|bound| bound.last()) {
            Some(namespace) => Some(namespace),
            None if prefix.is_empty() => Some(""),
            None if prefix == "xml" => Some(XML),
            None => None,
        }
    }

    pub(super) fn count(&self) -> usize {
        self.declared.len()
    }

    /// Forgets all declarations but the first `count`.
    pub(super) fn truncate(&mut self, count: usize) {
        for prefix in self.declared.drain(count..) {
            self.bindings.entry(prefix).or_default().pop();
        }
    }
}
