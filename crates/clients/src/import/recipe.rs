//! What a client's entry means, whichever client the entry is from.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::json;
use stockade_manifest::runner::Invocation;
use stockade_types::{HttpUrl, Sha256Hash};
use zeroize::Zeroizing;

/// The secrets that an entry needs, by name. A secret without a value is in the store already.
pub(super) type Secrets = BTreeMap<String, Option<Zeroizing<String>>>;

/// How to start or reach one server. Wherever the entry had a secret, the recipe has a
/// `{secret:NAME}` reference or nothing, and the value is in `secrets`.
pub(super) struct Recipe {
    pub(super) target: Target,
    pub(super) secrets: Secrets,
}

pub(super) enum Target {
    Local(LocalRecipe),
    Remote(RemoteRecipe),
}

/// `words`, `cwd` and `env` are in the stored form of [`stockade_types::template`].
#[derive(Default)]
pub(super) struct LocalRecipe {
    /// The program, which is always there, and its arguments.
    pub(super) words: Vec<String>,
    pub(super) cwd: Option<String>,
    pub(super) env: BTreeMap<String, String>,
    /// The variables that the client goes on supplying, each with its value here if that is known.
    pub(super) client_variables: BTreeMap<String, Option<String>>,
}

pub(super) struct RemoteRecipe {
    pub(super) url: HttpUrl,
    pub(super) headers: BTreeMap<String, String>,
}

impl Recipe {
    pub(super) fn local(&self) -> Option<&LocalRecipe> {
        match &self.target {
            Target::Local(local) => Some(local),
            Target::Remote(_) => None,
        }
    }

    /// Returns a hash that is equal for two entries exactly if they are the same server.
    ///
    /// The store keeps this hash for each imported addon, so the hashed text must never change:
    /// neither its keys, nor their order, nor the empty values.
    pub(super) fn identity(&self, project: Option<&Path>) -> Sha256Hash {
        let mut meaning = json!({
            "words": [],
            "cwd": null,
            "env": {},
            "passed": [],
            "url": "",
            "headers": {},
            "secrets": self.secrets,
        });
        match &self.target {
            Target::Local(local) => {
                // `npx pkg` and `/usr/bin/npx -y pkg` are the same server.
                meaning["words"] = match local.invocation() {
                    Some(Invocation { package, bin, python, args }) => {
                        json!([package, bin, python, args])
                    }
                    None => json!(local.words),
                };
                meaning["cwd"] = json!(local.cwd);
                meaning["env"] = json!(local.env);
                meaning["passed"] = local.client_variables.keys().cloned().collect();
            }
            Target::Remote(remote) => {
                meaning["url"] = json!(remote.url);
                meaning["headers"] = json!(remote.headers);
            }
        }
        Sha256Hash::of(json!([meaning, project.map(Path::to_string_lossy)]).to_string())
    }
}

impl LocalRecipe {
    /// Returns the package and its arguments, if the command is a runner such as `npx` or `uvx`.
    pub(super) fn invocation(&self) -> Option<Invocation> {
        Invocation::parse(&as_strs(&self.words))
    }

    /// Returns the server's own arguments, without the words of a runner.
    pub(super) fn args(&self) -> Vec<String> {
        match self.invocation() {
            Some(invocation) => invocation.args,
            None => self.words[1..].to_vec(),
        }
    }
}

pub(super) fn as_strs(words: &[String]) -> Vec<&str> {
    words.iter().map(String::as_str).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hashed_text_of_an_identity_is_fixed() {
        let local = LocalRecipe {
            words: ["npx", "-y", "pkg", "a"].map(str::to_owned).into(),
            client_variables: [("B".to_owned(), Some("not hashed".to_owned()))].into(),
            ..LocalRecipe::default()
        };
        let secrets = [("KEY".to_owned(), Some("k".to_owned().into()))].into();
        let recipe = Recipe { target: Target::Local(local), secrets };
        let text = r#"[{"words":["npm:pkg",null,null,["a"]],"cwd":null,"env":{},"passed":["B"],"url":"","headers":{},"secrets":{"KEY":"k"}},"/p"]"#;
        assert_eq!(recipe.identity(Some(Path::new("/p"))), Sha256Hash::of(text));

        let remote = RemoteRecipe { url: "https://h/".parse().unwrap(), headers: BTreeMap::new() };
        let recipe = Recipe { target: Target::Remote(remote), secrets: Secrets::new() };
        let text = r#"[{"words":[],"cwd":null,"env":{},"passed":[],"url":"https://h/","headers":{},"secrets":{}},null]"#;
        assert_eq!(recipe.identity(None), Sha256Hash::of(text));
    }
}
