//! A marketplace on loopback, which signs with a key of its own.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};
use sigstore_verify::crypto::{KeyPair, sha256};
use stockade_manifest::marketplace::index::PLATFORM;
use stockade_testkit::{Output, Response, WebServer, World};
use stockade_types::sha256_hex;

use super::PLAIN;

pub(super) struct Shop {
    pub(super) key: KeyPair,
    pub(super) index: Value,
    pub(super) made: SystemTime,
    /// The rogue oracle's.
    pub(super) manifest: String,
    pub(super) binary: Vec<u8>,
    files: Arc<Mutex<BTreeMap<String, Response>>>,
    server: WebServer,
}

impl Shop {
    /// It offers `test.rogue` 1.0.0.
    pub(super) fn open(w: &World) -> Self {
        w.place_rogue("~/stock", PLAIN);
        let files = Arc::<Mutex<BTreeMap<String, Response>>>::default();
        let served = files.clone();
        let answer = move |path: &str| {
            served.lock().unwrap().get(path).cloned().unwrap_or(Response::new(404, ""))
        };
        let mut shop = Self {
            key: KeyPair::generate_ecdsa_p256().unwrap(),
            index: json!({ "schema": 1, "marketplace": "shop", "plugins": [] }),
            made: SystemTime::now() - Duration::from_secs(3600),
            manifest: w.read("~/stock/plugin.toml"),
            binary: std::fs::read(w.path("~/stock/plugin")).unwrap(),
            server: WebServer::start(move |request| answer(&request.path[1..])),
            files,
        };
        shop.release("test.rogue", "1.0.0");
        shop
    }

    pub(super) fn add_to(&self, w: &World, name: &str, typed: &str) -> Output {
        w.write(
            "~/key.pub",
            &format!(
                "\u{FEFF}{}",
                self.key.public_key_der().unwrap().to_pem().replace('\n', "\r\n")
            ),
        );
        w.run_answering(
            &format!(
                "marketplace add {name} --index {}/index.json --public-key ~/key.pub",
                self.server.url()
            ),
            typed,
        )
    }

    pub(super) fn release(&mut self, name: &str, version: &str) {
        let manifest = self.manifest.replace("test.rogue", name).replace("1.0.0", version);
        let [(manifest_url, manifest_sha256), (url, sha256)] =
            [("plugin.toml", manifest.as_bytes()), ("plugin", &self.binary)].map(
                |(file, bytes)| {
                    self.serve_signed(&format!("{version}/{file}"), bytes);
                    (format!("{version}/{file}"), sha256_hex(bytes))
                },
            );
        let artifact = json!({ "os": PLATFORM.0, "arch": PLATFORM.1, "bundle_url": format!("{url}.sigstore.json"), "url": format!("{}/{url}", self.server.url()), "sha256": sha256 });
        let release = json!({
            "version": version, "manifest_bundle_url": format!("{manifest_url}.sigstore.json"), "manifest_url": manifest_url,
            "manifest_sha256": manifest_sha256, "yanked": false, "artifacts": [artifact],
        });
        let plugins = self.index["plugins"].as_array_mut().unwrap();
        match plugins.iter_mut().find(|plugin| plugin["name"] == name) {
            Some(plugin) => plugin["versions"].as_array_mut().unwrap().insert(0, release),
            None => plugins.push(json!({ "name": name, "versions": [release] })),
        }
        self.publish();
    }

    /// The last release of `test.rogue`.
    pub(super) fn newest(&mut self) -> &mut Value {
        &mut self.index["plugins"][0]["versions"][0]
    }

    pub(super) fn publish(&mut self) {
        self.made += Duration::from_secs(1);
        self.index["generated"] = humantime::format_rfc3339_seconds(self.made).to_string().into();
        self.serve_signed("index.json", self.index.to_string().as_bytes());
    }

    pub(super) fn serve_signed(&self, path: &str, bytes: &[u8]) {
        self.serve(path, Response::new(200, bytes));
        self.serve(&format!("{path}.sigstore.json"), bundle(&self.key, bytes));
    }

    /// Returns what was served there before.
    pub(super) fn serve(&self, path: &str, response: Response) -> Option<Response> {
        self.files.lock().unwrap().insert(path.to_owned(), response)
    }

    pub(super) fn was_asked_for(&self, path: &str) -> bool {
        self.server.requests().iter().any(|request| request.path[1..] == *path)
    }
}

pub(super) fn bundle(key: &KeyPair, bytes: &[u8]) -> Response {
    let [digest, signature] = [&sha256(bytes).as_bytes()[..], key.sign(bytes).unwrap().as_bytes()]
        .map(|raw| STANDARD.encode(raw));
    let bundle = json!({
        "mediaType": "application/vnd.dev.sigstore.bundle.v0.3+json",
        "verificationMaterial": { "publicKey": { "hint": "a key" } },
        "messageSignature": { "messageDigest": { "algorithm": "SHA2_256", "digest": digest }, "signature": signature },
    });
    Response::new(200, bundle.to_string())
}
