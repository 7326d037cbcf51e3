//! Every word that a key takes, aliases included, and what each is understood as.

use super::keys::{ADDON, ENTRY, FileKind, ORACLE, POLICY, SETTINGS};
use crate::release::facts::Facts;

/// The words of one key.
struct Words {
    kind: FileKind,
    key: &'static str,
    /// A document that has `WORD` where the value goes.
    template: String,
    words: &'static [&'static str],
    /// A JSON pointer to the value in the binary's report, if the report shows it.
    reported_at: Option<String>,
}

const POLICIES: &[&str] =
    &["open", "verified_only", "verified", "allowlist", "locked", "off", "disabled"];
const SANDBOX_MODES: &[&str] = &["off", "auto", "strict"];
const SIZES: &[&str] = &["2048", "2048B", "3KB", "3KiB", "3MB", "3MiB", "3GB", "3GiB", "3 mib"];
const MANAGERS: &[&str] = &["npm", "uv", "pip", "pip3", "cargo", "brew", "homebrew", "dotnet"];
const CAPABILITIES: [(&str, &[&str]); 3] = [
    ("network", &["none", "full"]),
    ("filesystem", &["read_only", "read_write"]),
    ("exec", &["none", "full"]),
];

const WIRING: &str = "command = 'true'\nurl = 'https://sample.example/mcp'";

#[test]
fn no_word_is_gone() {
    let mut facts = Facts::default();
    for Words { kind, key, template, words, reported_at } in all_words() {
        let w = kind.world();
        for word in words {
            let output = kind.read(&w, &template.replace("WORD", &format!("'{word}'")));
            if output.status != Some(0) {
                continue;
            }
            let mut fact = format!("{key} takes \"{word}\"");
            if let Some(pointer) = &reported_at {
                fact += &format!(" as {}", output.json().pointer(pointer).unwrap_or_default());
            }
            facts.add(kind.name, fact);
        }
    }
    facts.check_against_releases("words");
}

fn all_words() -> Vec<Words> {
    let entry = format!("[[gateway.servers]]\nname = 'sample'\n{WIRING}");
    let addon = format!("[addon]\nname = 'sample'\n[mcp]\n{WIRING}");
    let mut all = vec![
        setting("addons.policy", POLICIES),
        setting("addons.sandbox", SANDBOX_MODES),
        setting("console.release", &["steps", "deadline"]),
        setting("gateway.max_message_size", SIZES),
        policy_key("addons.policy", POLICIES),
        policy_key("addons.sandbox", SANDBOX_MODES),
        Words {
            kind: ENTRY,
            key: "transport",
            template: format!("{entry}\ntransport = WORD"),
            words: &["stdio", "http"],
            reported_at: Some("/server/transport".into()),
        },
        Words {
            kind: ADDON,
            key: "mcp.transport",
            template: format!("{addon}\ntransport = WORD"),
            words: &["stdio", "http"],
            reported_at: Some("/server/transport".into()),
        },
        Words {
            kind: ADDON,
            key: "pricing.model",
            template: format!("{addon}\n[pricing]\nmodel = WORD"),
            words: &["one_time", "usage"],
            reported_at: Some("/pricing/model".into()),
        },
        Words {
            kind: ADDON,
            key: "install.manager",
            template: format!(
                "{addon}\n[install]\nmanager = WORD\npackage = 'a'\nversion = '1.0.0'"
            ),
            words: MANAGERS,
            reported_at: None,
        },
        Words {
            kind: ORACLE,
            key: "inputs.kind",
            template: ORACLE.sample.replace("\"email\"", "WORD"),
            words: &["text", "email", "digits"],
            reported_at: Some("/inputs/0/kind".into()),
        },
    ];
    for (key, words) in CAPABILITIES {
        let reported_at = Some(format!("/server/capabilities/{key}"));
        let template = format!("{entry}\ncapabilities.{key} = WORD");
        all.push(Words { kind: ENTRY, key, template, words, reported_at: reported_at.clone() });
        let template = format!("{addon}\n[capabilities]\n{key} = WORD");
        all.push(Words { kind: ADDON, key, template, words, reported_at });
    }
    all
}

fn setting(key: &'static str, words: &'static [&'static str]) -> Words {
    let reported_at = Some(format!("/{key}"));
    Words { kind: SETTINGS, key, template: format!("{key} = WORD"), words, reported_at }
}

fn policy_key(key: &'static str, words: &'static [&'static str]) -> Words {
    let reported_at = Some(format!("/floors/0/{}", key.replace('.', "/")));
    Words { kind: POLICY, key, template: format!("{key} = WORD"), words, reported_at }
}
