//! Every key of each kind of file that people write, from the documents in `samples`.

use serde_json::Value;
use stockade_testkit::{Output, World};

use super::toml_lines::{assignments, with_value};
use crate::release::facts::Facts;
use crate::release::world;
use crate::{CONFIG, Shorthand};

/// No key takes a fraction, so a key that is really read refuses this value.
const WRONG_VALUE: &str = "0.5";

/// A kind of file, and how to make the binary read one.
pub(super) struct FileKind {
    pub(super) name: &'static str,
    pub(super) sample: &'static str,
    path: &'static str,
    prepare: fn(&World),
    /// Run in turn. The last one prints what it understood, as JSON.
    commands: &'static [&'static str],
}

pub(super) const SETTINGS: FileKind = FileKind {
    name: "config.toml",
    sample: include_str!("samples/config.toml"),
    path: CONFIG,
    prepare: |_| {},
    commands: &["config get --json"],
};

pub(super) const ENTRY: FileKind = FileKind {
    name: "config.toml (an entry)",
    sample: include_str!("samples/entry.toml"),
    path: CONFIG,
    prepare: |_| {},
    commands: &["addon info sample --json"],
};

const PROJECT: FileKind = FileKind {
    name: ".stockade.toml",
    sample: include_str!("samples/project.toml"),
    path: "~/project/.stockade.toml",
    prepare: add_addons_to_hide,
    commands: &["tools --json"],
};

pub(super) const POLICY: FileKind = FileKind {
    name: "an organisation's policy",
    sample: include_str!("samples/policy.toml"),
    path: "~/project/policy.toml",
    prepare: trust_own_key,
    commands: &[
        "policy org sign policy.toml --org acme",
        "policy org install policy.signed.json",
        "policy org status --json",
    ],
};

pub(super) const ADDON: FileKind = FileKind {
    name: "stockade-addon.toml",
    sample: include_str!("samples/addon.toml"),
    path: "~/sample/stockade-addon.toml",
    prepare: |_| {},
    commands: &["addon info ~/sample --json"],
};

const ADDON_UNDER_ITS_OTHER_NAME: FileKind = FileKind {
    name: "lean-ctx-addon.toml",
    sample: "[addon]\nname = 'sample'\n[mcp]\ncommand = '~/sample/server'",
    path: "~/sample/lean-ctx-addon.toml",
    ..ADDON
};

const PLUGIN: FileKind = FileKind {
    name: "plugin.toml (a plugin)",
    sample: include_str!("samples/plugin.toml"),
    path: "~/sample/plugin.toml",
    prepare: |_| {},
    commands: &["plugin info ~/sample --json"],
};

pub(super) const ORACLE: FileKind = FileKind {
    name: "plugin.toml (an oracle)",
    sample: include_str!("samples/oracle.toml"),
    path: "~/sample/plugin.toml",
    prepare: |_| {},
    commands: &["oracle info ~/sample --json"],
};

impl FileKind {
    pub(super) fn world(&self) -> World {
        let w = world();
        (self.prepare)(&w);
        w
    }

    /// Returns the output of the last command, or of the first that fails.
    pub(super) fn read(&self, w: &World, document: &str) -> Output {
        w.write_bytes(self.path, document.as_bytes());
        let (last, earlier) = self.commands.split_last().unwrap();
        for line in earlier {
            let output = w.run(line);
            if output.status != Some(0) {
                return output;
            }
        }
        w.run(last)
    }
}

fn add_addons_to_hide(w: &World) {
    for name in ["shown", "denied", "not-allowed"] {
        w.add_mock(name, "-- --bare --tool=read_shown --tool=read_denied");
    }
}

fn trust_own_key(w: &World) {
    let key = w.run("policy org key --org acme").ok().stdout;
    w.run(&format!("policy org trust {key} --org acme -y")).ok();
}

#[test]
fn no_key_is_gone() {
    let mut facts = Facts::default();
    for kind in
        [SETTINGS, ENTRY, PROJECT, POLICY, ADDON, ADDON_UNDER_ITS_OTHER_NAME, PLUGIN, ORACLE]
    {
        let w = kind.world();
        let output = kind.read(&w, kind.sample).ok();
        facts.add_values(kind.name, "is read as", &without_generated_parts(output.json()));

        for assignment in assignments(kind.sample) {
            let key = &assignment.key;
            // A manifest's unknown key is only a warning, which has to name the key.
            if !output.stderr.contains(key) {
                facts.add(kind.name, format!("knows {key}"));
            }
            let mistaken = with_value(kind.sample, &assignment, WRONG_VALUE);
            if kind.read(&w, &mistaken).status == Some(1) {
                facts.add(kind.name, format!("checks {key}"));
            }
        }
    }
    facts.check_against_releases("keys");
}

/// Drops the trusted keys, which are new on each run, and the reason why an addon is withheld.
fn without_generated_parts(mut report: Value) -> Value {
    let fields = report.as_object_mut().unwrap();
    fields.remove("keys");
    fields.remove("withheld");
    report
}
