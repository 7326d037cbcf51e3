//! The files of the packages that the registries and the repositories hold.

use serde_json::{Value, json};

const NODE_SERVER: &str = include_str!("../../../fixtures/runners/server.mjs");
const PYTHON_SERVER: &str = include_str!("../../../fixtures/runners/server.py");

/// Each file's path and content.
pub(super) type Files = Vec<(String, String)>;

/// `origin` is the first word of the package's report.
pub(super) fn npm_manifest(origin: &str, name: &str, version: &str) -> Value {
    let mut manifest =
        json!({ "name": name, "version": version, "description": origin, "type": "module" });
    let command = name.rsplit('/').next().unwrap();
    manifest["bin"] = json!({ command: "main.mjs", format!("{command}-other"): "other.mjs" });
    match name {
        "modern" => manifest["engines"] = json!({ "node": "18.x || >=22" }),
        "future" => manifest["engines"] = json!({ "node": ">=999" }),
        "scripted" => {
            manifest["scripts"] = json!({ "postinstall": "echo \"$npm_config_nodedir\" > built" })
        }
        "native" => {
            manifest["scripts"] =
                json!({ "install": "node -p process.version > built; cp built built.node" })
        }
        _ => {}
    }
    manifest
}

pub(super) fn npm_files(manifest: &Value) -> Files {
    let script = format!("#!/usr/bin/env node\n{NODE_SERVER}");
    vec![
        ("package.json".to_owned(), manifest.to_string()),
        ("main.mjs".to_owned(), script.clone()),
        ("other.mjs".to_owned(), script),
    ]
}

pub(super) fn requires_python(name: &str) -> &'static str {
    match name {
        "modern" => ">=3.12",
        "future" => ">=3.99",
        _ => ">=3.8",
    }
}

pub(super) fn wheel_files(origin: &str, name: &str, version: &str) -> Files {
    let python = requires_python(name);
    let mut metadata = format!(
        "Metadata-Version: 2.1\nName: {name}\nVersion: {version}\nSummary: {origin}\nRequires-Python: {python}\n"
    );
    if name == "demo" {
        metadata.push_str(
            "Requires-Dist: part\nProvides-Extra: more\nRequires-Dist: extra; extra == 'more'\n",
        );
    }
    let info = format!("{name}-{version}.dist-info");
    vec![
        (format!("{name}.py"), PYTHON_SERVER.to_owned()),
        (format!("{info}/METADATA"), metadata),
        (
            format!("{info}/WHEEL"),
            "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n".to_owned(),
        ),
        (
            format!("{info}/entry_points.txt"),
            format!("[console_scripts]\n{name} = {name}:main\n{name}-other = {name}:main\n"),
        ),
        (format!("{info}/RECORD"), String::new()),
    ]
}

/// A repository's project, which builds the wheel of `demo`.
pub(super) fn python_project(version: &str) -> Files {
    python_source("git", "demo", version)
}

pub(super) fn python_source(origin: &str, name: &str, version: &str) -> Files {
    let mut files = wheel_files(origin, name, version);
    for (path, _) in &mut files {
        path.insert_str(0, "wheel/");
    }
    let pyproject =
        "[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']\n";
    files.push(("pyproject.toml".to_owned(), pyproject.to_owned()));
    files.push((
        "backend.py".to_owned(),
        include_str!("../../../fixtures/runners/backend.py").to_owned(),
    ));
    files
}
