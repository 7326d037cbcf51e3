//! Finds what an oracle's code has no use for: the network, processes and raw system calls. The
//! sandbox refuses them all anyway, so this is a reviewer's aid and no guard.

use std::path::Path;

use proc_macro2::{TokenStream, TokenTree};
use serde_json::Value;
use stockade_document::Document;

use super::Finding;

const RUST_WORDS: &[&str] = &[
    "unsafe",
    "asm",
    "global_asm",
    "naked_asm",
    "libc",
    "Command",
    "TcpStream",
    "TcpListener",
    "UdpSocket",
    "UnixStream",
    "UnixListener",
    "UnixDatagram",
    "ToSocketAddrs",
    "include",
];
const GO_PACKAGES: &[&str] =
    &["net", "os/exec", "plugin", "unsafe", "syscall", "C", "golang.org/x/sys", "golang.org/x/net"];
/// Those that reach the network or load code, wherever they are among the dependencies.
const NETWORK_CRATES: &[&str] = &[
    "curl",
    "hyper",
    "isahc",
    "libloading",
    "mio",
    "reqwest",
    "socket2",
    "ureq",
    "attohttpc",
    "minreq",
];
/// Many a parser has these somewhere below it, so only direct use counts.
const SYSTEM_CRATES: &[&str] = &[
    "libc",
    "nix",
    "rustix",
    "syscalls",
    "linux-raw-sys",
    "tokio",
    "async-std",
    "duct",
    "subprocess",
];

/// Each with its line, or 0, and its code.
type Found = Vec<(usize, &'static str, String)>;

/// `place` is the file's path inside the oracle's folder.
pub(super) fn check(place: &Path, bytes: &[u8]) -> Vec<Finding> {
    let (name, ending) = (
        place.file_name().and_then(|name| name.to_str()),
        place.extension().and_then(|end| end.to_str()),
    );
    let is_tool_setting =
        place.starts_with(".cargo") || name.is_some_and(|name| name.starts_with("rust-toolchain"));
    let check: fn(&str) -> Option<Found> = match (name, ending) {
        (Some("build.rs"), _) => |_| {
            Some(vec![(
                0,
                "build_script",
                "it runs unconfined, on whoever builds the oracle".into(),
            )])
        },
        _ if is_tool_setting => {
            |_| Some(vec![(0, "build_script", "it can make a build run any program".into())])
        }
        (Some("Cargo.toml"), _) => cargo_manifest,
        (Some("Cargo.lock"), _) => cargo_lock,
        (_, Some("rs")) => rust,
        (Some(name), Some("go")) if !name.ends_with("_test.go") => go,
        (_, Some("s" | "S" | "c" | "syso")) if !place.starts_with("testdata") => {
            |_| Some(vec![(0, "forbidden_import", "it is native code".into())])
        }
        _ => return Vec::new(),
    };
    let found = stockade_document::decode(bytes).ok().and_then(|source| check(&source));
    let found = found.unwrap_or_else(|| {
        vec![(0, "unreadable", "it does not parse, so it cannot be checked".into())]
    });
    let finding = |(line, code, message)| {
        let line = if line == 0 { String::new() } else { format!(":{line}") };
        Finding { code, place: format!("{}{line}", place.display()), message }
    };
    found.into_iter().map(finding).collect()
}

/// By tokens, so that a word in a comment or a string does not count.
fn rust(source: &str) -> Option<Found> {
    let (mut streams, mut found) = (vec![source.parse::<TokenStream>().ok()?], Vec::new());
    while let Some(stream) = streams.pop() {
        let tokens: Vec<_> = stream.into_iter().collect();
        for (at, token) in tokens.iter().enumerate() {
            match token {
                TokenTree::Group(group) => streams.push(group.stream()),
                TokenTree::Ident(word) => {
                    let (name, line) =
                        (word.to_string().replace("r#", ""), word.span().start().line);
                    let is_before = |mark| matches!(tokens.get(at + 1), Some(TokenTree::Punct(next)) if next.as_char() == mark);
                    let counts = match name.as_str() {
                        "include" => is_before('!'),
                        "Command" => source.contains("process"),
                        other => RUST_WORDS.contains(&other),
                    };
                    found.extend(
                        counts.then(|| (line, "forbidden_import", format!("it uses `{name}`"))),
                    );
                }
                _ => {}
            }
        }
    }
    found.sort();
    Some(found)
}

/// Imports come before every other declaration.
fn go(source: &str) -> Option<Found> {
    let (mut found, mut rest) = (Vec::new(), source);
    while let Some(next) = rest.chars().next() {
        let (token, after) = match next {
            _ if rest.starts_with("//") => rest.split_once('\n').unwrap_or((rest, "")),
            _ if rest.starts_with("/*") => rest.split_once("*/")?,
            '"' | '`' => rest[1..].split_once(next)?,
            _ => rest.split_at(
                rest.find(|c: char| !c.is_alphanumeric() && c != '_')
                    .unwrap_or(rest.len())
                    .max(next.len_utf8()),
            ),
        };
        let is_within =
            |package: &&str| Path::new(token).starts_with(package) || token.contains('\\');
        if matches!(next, '"' | '`') && GO_PACKAGES.iter().any(is_within) {
            let line = source[..source.len() - after.len()].lines().count();
            found.push((line, "forbidden_import", format!("it imports `{token}`")));
        } else if next.is_alphabetic() && matches!(token, "func" | "type" | "var" | "const") {
            break;
        }
        rest = after;
    }
    Some(found)
}

fn cargo_manifest(source: &str) -> Option<Found> {
    let manifest = Document::toml(source.as_bytes()).ok()?;
    let (own, targets) = (manifest.root().to_json(), manifest.value("target"));
    let sections = [&own, &own["workspace"]]
        .into_iter()
        .chain(targets.as_object().into_iter().flat_map(|all| all.values()));
    let lists = sections.flat_map(|section| {
        ["dependencies", "build-dependencies"].map(|key| section[key].as_object())
    });
    let patches =
        own["patch"].as_object().into_iter().flat_map(|all| all.values()).chain([&own["replace"]]);
    let lists = lists.chain(patches.map(Value::as_object));
    let objection = |(key, wanted): (&String, &Value)| {
        let name = wanted["package"].as_str().unwrap_or(key);
        let is_loose = wanted["git"].is_string() && wanted["rev"].is_null()
            || *wanted == "*"
            || wanted["version"] == "*";
        let is_outside = wanted["path"]
            .as_str()
            .is_some_and(|path| path.starts_with('/') || path.contains(".."));
        match () {
            () if SYSTEM_CRATES.iter().chain(NETWORK_CRATES).any(|other| *other == name) => {
                Some((0, "forbidden_dependency", format!("it depends on `{name}`")))
            }
            () if is_loose || is_outside => Some((
                0,
                "unpinned_dependency",
                format!("`{name}` is not held to a version, a revision or this folder"),
            )),
            () => None,
        }
    };
    let script = own["package"]["build"].as_str().map(|path| {
        (0, "build_script", format!("`{path}` runs unconfined, on whoever builds the oracle"))
    });
    Some(lists.flatten().flatten().filter_map(objection).chain(script).collect())
}

fn cargo_lock(source: &str) -> Option<Found> {
    let packages = Document::toml(source.as_bytes()).ok()?.value("package");
    let names = packages.as_array()?.iter().filter_map(|package| package["name"].as_str());
    Some(
        names
            .filter(|name| NETWORK_CRATES.contains(name))
            .map(|name| (0, "forbidden_dependency", format!("`{name}` is among its dependencies")))
            .collect(),
    )
}
