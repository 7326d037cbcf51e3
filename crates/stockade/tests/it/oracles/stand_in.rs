//! A stand-in for a marketplace, on loopback, which signs with a newly generated key.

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

pub(super) struct Marketplace {
    pub(super) key: KeyPair,
    pub(super) index: Value,
    pub(super) made: SystemTime,
    /// The rogue oracle's manifest, which each release is made from.
    pub(super) manifest: String,
    pub(super) binary: Vec<u8>,
    files: Arc<Mutex<BTreeMap<String, Response>>>,
    server: WebServer,
}

impl Marketplace {
    /// Starts a marketplace that offers `test.rogue` 1.0.0.
    pub(super) fn start(w: &World) -> Self {
        w.place_rogue("~/stock", PLAIN);
        let files = Arc::<Mutex<BTreeMap<String, Response>>>::default();
        let served = files.clone();
        let answer = move |path: &str| {
            served.lock().unwrap().get(path).cloned().unwrap_or(Response::new(404, ""))
        };
        let mut marketplace = Self {
            key: KeyPair::generate_ecdsa_p256().unwrap(),
            index: json!({ "schema": 1, "marketplace": "shop", "plugins": [] }),
            made: SystemTime::now() - Duration::from_secs(3600),
            manifest: w.read("~/stock/plugin.toml"),
            binary: std::fs::read(w.path("~/stock/plugin")).unwrap(),
            server: WebServer::start(move |request| answer(&request.path[1..])),
            files,
        };
        marketplace.release("test.rogue", "1.0.0");
        marketplace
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
        let manifest_url = format!("{version}/plugin.toml");
        self.serve_signed(&manifest_url, manifest.as_bytes());
        let manifest_sha256 = sha256_hex(&manifest);
        let url = format!("{version}/plugin");
        self.serve_signed(&url, &self.binary);
        let sha256 = sha256_hex(&self.binary);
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

    /// Returns the index's newest release of `test.rogue`.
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

    /// Sets the response for a path, and returns the previous response.
    pub(super) fn serve(&self, path: &str, response: Response) -> Option<Response> {
        self.files.lock().unwrap().insert(path.to_owned(), response)
    }

    pub(super) fn was_asked_for(&self, path: &str) -> bool {
        self.server.requests().iter().any(|request| request.path[1..] == *path)
    }
}

pub(super) fn bundle(key: &KeyPair, bytes: &[u8]) -> Response {
    let digest = STANDARD.encode(sha256(bytes).as_bytes());
    let signature = STANDARD.encode(key.sign(bytes).unwrap().as_bytes());
    let bundle = json!({
        "mediaType": "application/vnd.dev.sigstore.bundle.v0.3+json",
        "verificationMaterial": { "publicKey": { "hint": "a key" } },
        "messageSignature": { "messageDigest": { "algorithm": "SHA2_256", "digest": digest }, "signature": signature },
    });
    Response::new(200, bundle.to_string())
}
