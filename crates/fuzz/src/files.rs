//! What publishers write.

use std::path::{Component, Path};

use base64::prelude::{BASE64_STANDARD, Engine};
use ruzstd::encoding::{CompressionLevel, compress_to_vec};
use serde_json::{Value, json};
use stockade_install::packs::Payload;
use stockade_manifest::addon::Manifest;
use stockade_manifest::oracle::OracleManifest;
use stockade_manifest::plugin::PluginManifest;
use stockade_manifest::registry::read_entries;
use stockade_policy::config::Config;
use stockade_types::sha256_hex;

use crate::{Target, owned};

pub(crate) const MANIFESTS: Target = Target {
    name: "manifests",
    check: manifests,
    seeds: || {
        owned(&[
            "[addon]\nname = 'a'\nversion = '1.0.0'\nmin_stockade = '0.1'\n[mcp]\ncommand = 'npx'\n\
             args = ['-y', 'p@1.0.0', '{workspace}']\nenv = { A = '{data}/x' }\n[capabilities]\n\
             network = 'full'\nhosts = ['*.a.test:80']\nread = ['~/a']\nexec = ['git']\n\
             limits = { memory = '1GiB' }",
            "\u{FEFF}[addon]\r\nname = 'b'\r\n[mcp]\r\ntransport = 'http'\r\nurl = 'https://a.test/mcp'",
            include_str!("../../../examples/call-guard/plugin.toml"),
            include_str!("../../../examples/word-count/plugin.toml"),
            "name = 'a.b'\nversion = '1.0.0'\nprotocol = 1\nquestion = 'So?'\none = 'yes'\nzero = 'no'\n\
             accepts = ['*/*']\nlimits = { cpu_s = 9, memory = '64MiB', timeout_s = 9 }",
            "[gateway]\nmax_message_size = '1MiB'\n[[gateway.servers]]\nname = 'a'\ncommand = 'b'\n\
             [addons]\nsandbox = 'auto'\n[secret_detection]\ncustom_patterns = ['a+']",
            r#"{"registry_version":1,"addons":[{"addon":{"name":"a"},"mcp":{"command":"b"}}]}"#,
        ])
    },
};

/// Each reader, and what is then worked out from its result, ends without a panic.
fn manifests(input: &[u8]) -> Option<()> {
    let results = [
        Manifest::parse(input).map(|(addon, _)| drop(addon.check_minimum_versions("0.1.0"))),
        PluginManifest::parse(input).map(|(plugin, _)| drop(plugin.findings())),
        OracleManifest::parse(input).map(|oracle| assert!(oracle.changes_from(&oracle).is_empty())),
        Config::parse(input).map(drop),
        read_entries(input).map(drop),
    ];
    results.iter().filter_map(|result| result.as_ref().err()).for_each(|problem| {
        assert!(!problem.to_string().is_empty());
    });
    results.into_iter().find_map(Result::ok)
}

pub(crate) const PACKS: Target = Target {
    name: "packs",
    check: packs,
    seeds: || {
        let packed = compress_to_vec(TEXT.as_bytes(), CompressionLevel::Fastest);
        let addon = json!({ "addon": { "manifest_toml": "[addon]" } });
        vec![skills(&packed).to_string().into(), addon.to_string().into(), packed]
    },
};

const TEXT: &str = "a skill, a skill, a skill, a skill, and more of the same skill";

fn skills(packed: &[u8]) -> Value {
    let file = json!({
        "path": "a/b.md", "sha256": sha256_hex(TEXT), "encoding": "zstd+base64",
        "body": BASE64_STANDARD.encode(packed),
    });
    json!({ "documents": { "files": [file] } })
}

/// A publisher can sign anything, so the input is a pack, its content, or one file's body.
fn packs(input: &[u8]) -> Option<()> {
    assert!(stockade_install::packs::Pack::open(input).is_err());
    let content = str::from_utf8(input).map_or_else(|_| skills(input).to_string(), str::to_owned);
    if let Payload::Skills(files) = Payload::read(&content).ok()? {
        let mut parts = files.iter().flat_map(|(path, _)| Path::new(path).components());
        assert!(parts.all(|part| matches!(part, Component::Normal(_))));
    }
    Some(())
}
