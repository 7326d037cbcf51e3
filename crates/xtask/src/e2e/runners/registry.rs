//! An npm registry and a Python index in one server. The index is below `/simple`.

use std::collections::BTreeMap;
use std::fs;
use std::io::{Cursor, Write};
use std::process::Command;
use std::time::{Duration, SystemTime};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use sha2::{Digest, Sha256, Sha512};
use stockade_testkit::{Response, WebServer};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::packages::{
    Files, npm_files, npm_manifest, python_source, requires_python, wheel_files,
};

const NAMES: &[&str] =
    &["demo", "@corp/demo", "part", "extra", "modern", "future", "scripted", "native", "unbuilt"];
const DAY: u64 = 24 * 60 * 60;
/// Each release, with its age in seconds. The last is a preview, which has the tag `next`.
const RELEASES: [(&str, u64); 4] =
    [("1.0.0", 30 * DAY), ("1.5.0", 5 * DAY), ("2.0.0", 15 * 60), ("3.0.0-b1", 60)];
/// Stands for the server's own address in an answer.
const SELF: &str = "ADDRESS";

/// `origin` is what the packages report as their source.
pub(super) fn start(origin: &str) -> WebServer {
    let mut archives = BTreeMap::new();
    let mut pages = BTreeMap::new();
    for name in NAMES {
        pages.insert(
            format!("/{name}"),
            ("application/json", npm_page(origin, name, &mut archives)),
        );
        if !name.starts_with('@') {
            let page = python_page(origin, name, &mut archives);
            pages.insert(format!("/simple/{name}/"), ("application/vnd.pypi.simple.v1+json", page));
        }
    }
    WebServer::start(move |request| {
        let path = request.path.replace("%2f", "/").replace("%2F", "/");
        if let Some((kind, page)) = pages.get(&path) {
            let page =
                page.to_string().replace(SELF, &format!("http://{}", request.headers["host"]));
            return Response::new(200, page).with("content-type", kind);
        }
        match archives.get(&path) {
            Some(archive) => Response::new(200, archive.clone()),
            None => Response::new(404, "{}"),
        }
    })
}

pub(super) fn released(seconds_ago: u64) -> String {
    humantime::format_rfc3339_seconds(SystemTime::now() - Duration::from_secs(seconds_ago))
        .to_string()
}

pub(super) fn integrity(archive: &[u8]) -> String {
    format!("sha512-{}", BASE64_STANDARD.encode(Sha512::digest(archive)))
}

pub(super) fn sha256(archive: &[u8]) -> String {
    Sha256::digest(archive).iter().map(|byte| format!("{byte:02x}")).collect()
}

fn npm_page(origin: &str, name: &str, archives: &mut BTreeMap<String, Vec<u8>>) -> Value {
    let mut page = json!({ "name": name, "dist-tags": { "latest": "2.0.0", "next": "3.0.0-b1" } });
    for (version, age) in RELEASES {
        let mut manifest = npm_manifest(origin, name, version);
        let archive = tarball(&npm_files(&manifest));
        let path = format!("/{name}/-/{version}.tgz");
        let integrity = integrity(&archive);
        manifest["dist"] = json!({ "tarball": format!("{SELF}{path}"), "integrity": integrity });
        page["versions"][version] = manifest;
        page["time"][version] = released(age).into();
        archives.insert(path, archive);
    }
    page
}

fn python_page(origin: &str, name: &str, archives: &mut BTreeMap<String, Vec<u8>>) -> Value {
    let mut files = Vec::new();
    for (version, age) in RELEASES {
        let version = version.replace('-', "");
        let (archive, filename) = if name == "unbuilt" && version == "2.0.0" {
            (tarball(&python_source(origin, name, &version)), format!("{name}-{version}.tar.gz"))
        } else {
            (
                zipped(&wheel_files(origin, name, &version)),
                format!("{name}-{version}-py3-none-any.whl"),
            )
        };
        let hash = sha256(&archive);
        files.push(json!({
            "filename": filename, "url": format!("{SELF}/{filename}"), "hashes": { "sha256": hash },
            "requires-python": requires_python(name), "upload-time": released(age),
        }));
        archives.insert(format!("/{filename}"), archive);
    }
    json!({ "meta": { "api-version": "1.0" }, "name": name, "files": files })
}

pub(super) fn tarball(files: &Files) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    for (path, content) in files {
        let path = folder.path().join("package").join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
    Command::new("tar").args(["-cz", "package"]).current_dir(&folder).output().unwrap().stdout
}

pub(super) fn zipped(files: &Files) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (path, content) in files {
        zip.start_file(path, SimpleFileOptions::default()).unwrap();
        zip.write_all(content.as_bytes()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}
