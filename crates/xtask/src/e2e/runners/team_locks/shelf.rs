//! An npm registry and a Python index to which a check can publish.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use stockade_testkit::{Response, WebServer, World};

use crate::e2e::runners::lab::Lab;
use crate::e2e::runners::packages::{Files, npm_files, npm_manifest};
use crate::e2e::runners::registry::{integrity, released, sha256, tarball};

pub(super) const OLD: u64 = 30 * 24 * 60 * 60;
pub(super) const NEW: u64 = 60;

#[derive(Default)]
struct Content {
    pages: BTreeMap<String, Value>,
    archives: BTreeMap<String, Vec<u8>>,
}

pub(super) struct Shelf {
    pub(super) server: WebServer,
    content: Arc<Mutex<Content>>,
}

impl Shelf {
    pub(super) fn start() -> Self {
        let content = Arc::new(Mutex::new(Content::default()));
        let served = content.clone();
        let server = WebServer::start(move |request| {
            let content = served.lock().unwrap();
            let path = request.path.replace("%2f", "/").replace("%2F", "/");
            let is_python = path.starts_with("/simple/");
            let kind = if is_python { "vnd.pypi.simple.v1+json" } else { "json" };
            match (content.pages.get(&path), content.archives.get(&path)) {
                (Some(page), _) => Response::new(200, page.to_string())
                    .with("content-type", &format!("application/{kind}")),
                (_, Some(archive)) => Response::new(200, archive.clone()),
                _ => Response::new(404, "{}"),
            }
        });
        Self { server, content }
    }

    /// A home whose settings name this registry.
    pub(super) fn world(&self, lab: &Lab<'_>) -> World {
        let (w, url) = (lab.world(), self.server.url());
        w.write("~/.npmrc", &format!("registry={url}\nfetch-retries=0\n"));
        w.write("~/.config/uv/uv.toml", &format!("index-url = '{url}/simple'\n"));
        w.write("~/.config/pip/pip.conf", &format!("[global]\nindex-url = {url}/simple\n"));
        w
    }

    /// Publishes to npm, and returns the package's line in a lock. `keys` go into its manifest.
    pub(super) fn npm(&self, release: &str, age: u64, keys: Value) -> String {
        self.npm_with(release, age, keys, Files::new())
    }

    pub(super) fn npm_with(&self, release: &str, age: u64, keys: Value, files: Files) -> String {
        let (name, version) = release.rsplit_once('@').unwrap();
        let mut manifest = npm_manifest("shelf", name, version);
        manifest.as_object_mut().unwrap().extend(keys.as_object().unwrap().clone());
        let archive = tarball(&[npm_files(&manifest), files].concat());
        let (path, hash) = (format!("/{name}/-/{version}.tgz"), integrity(&archive));
        manifest["dist"] = json!({ "tarball": self.server.url() + &path, "integrity": hash });

        let mut content = self.content.lock().unwrap();
        content.archives.insert(path, archive);
        let page = content.pages.entry(format!("/{name}")).or_insert(json!({ "name": name }));
        page["versions"][version] = manifest;
        page["time"][version] = released(age).into();
        page["dist-tags"]["latest"] = version.into();
        format!("{version} {hash}")
    }

    /// Publishes a file to the index, and returns its hash.
    pub(super) fn python(&self, filename: &str, age: u64, archive: Vec<u8>) -> String {
        let name = filename.split('-').next().unwrap();
        let hash = sha256(&archive);
        let mut content = self.content.lock().unwrap();
        content.archives.insert(format!("/{filename}"), archive);
        let empty = json!({ "meta": { "api-version": "1.0" }, "name": name, "files": [] });
        let page = content.pages.entry(format!("/simple/{name}/")).or_insert(empty);
        page["files"].as_array_mut().unwrap().push(json!({
            "filename": filename, "url": format!("{}/{filename}", self.server.url()),
            "hashes": { "sha256": hash }, "upload-time": released(age),
        }));
        format!("sha256:{hash}")
    }

    /// Serves other bytes under a hash that stays listed. Returns those that were there.
    pub(super) fn swap(&self, path: &str, archive: Vec<u8>) -> Vec<u8> {
        self.content.lock().unwrap().archives.insert(path.to_owned(), archive).unwrap()
    }

    pub(super) fn was_asked_about(&self, name: &str) -> bool {
        self.server.requests().iter().any(|request| request.path.contains(name))
    }
}
