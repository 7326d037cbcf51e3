//! A marketplace in `~/site/oracles`, which offers the oracle `test.answers`.
//!
//! Its addresses are relative, so its signatures hold on whichever port it is served.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use sigstore_verify::crypto::{KeyPair, sha256};
use stockade_testkit::World;

use super::web::Web;
use crate::release::sha256_hex;

const FOLDER: &str = "~/site/oracles";
const ARCHITECTURE: &str = if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" };

const MANIFEST: &str = r#"name = "test.answers"
version = "VERSION"
protocol = 1
question = "Is it so?"
one = "it is"
zero = "it is not"
accepts = ["*/*"]
limits = { cpu_s = 20, memory = "256MiB", timeout_s = 60 }
"#;

pub(crate) struct Marketplace {
    key: KeyPair,
    binary: Vec<u8>,
    indexes_published: u32,
}

impl Marketplace {
    /// The private key is never written, so none is checked in.
    pub(crate) fn new(binary: Vec<u8>) -> Self {
        Self { key: KeyPair::generate_ecdsa_p256().unwrap(), binary, indexes_published: 0 }
    }

    /// Trusts it under the name `acme`, which has to be typed.
    pub(crate) fn add(&self, w: &World, web: &Web) {
        w.write(&format!("{FOLDER}/key.pub"), &self.key.public_key_der().unwrap().to_pem());
        let index = format!("{}/oracles/index.json", web.url());
        let line = format!("marketplace add acme --index {index} --public-key {FOLDER}/key.pub");
        w.run_answering(&line, "acme").ok();
    }

    /// Lists this version alone. A version that is no longer listed counts as yanked.
    pub(crate) fn publish(&mut self, w: &World, version: &str) {
        let manifest = MANIFEST.replace("VERSION", version);
        self.write_signed(w, &format!("{version}/plugin.toml"), manifest.as_bytes());
        self.write_signed(w, &format!("{version}/plugin"), &self.binary);
        let release = json!({
            "version": version,
            "yanked": false,
            "manifest_url": format!("{version}/plugin.toml"),
            "manifest_sha256": sha256_hex(&manifest),
            "manifest_bundle_url": format!("{version}/plugin.toml.sigstore.json"),
            "artifacts": [{
                "os": "linux",
                "arch": ARCHITECTURE,
                "url": format!("{version}/plugin"),
                "sha256": sha256_hex(&self.binary),
                "bundle_url": format!("{version}/plugin.sigstore.json"),
            }],
        });
        // The index is stale from the start, so that no test's result changes as the data ages.
        self.indexes_published += 1;
        let index = json!({
            "schema": 1,
            "marketplace": "acme",
            "generated": format!("2020-01-01T00:00:{:02}Z", self.indexes_published),
            "plugins": [{ "name": "test.answers", "versions": [release] }],
        });
        self.write_signed(w, "index.json", format!("{index:#}\n").as_bytes());
    }

    fn write_signed(&self, w: &World, path: &str, content: &[u8]) {
        w.write_bytes(&format!("{FOLDER}/{path}"), content);
        let bundle = format!("{:#}\n", self.sigstore_bundle(content));
        w.write_bytes(&format!("{FOLDER}/{path}.sigstore.json"), bundle.as_bytes());
    }

    fn sigstore_bundle(&self, content: &[u8]) -> Value {
        let digest = BASE64_STANDARD.encode(sha256(content).as_bytes());
        let signature = BASE64_STANDARD.encode(self.key.sign(content).unwrap().as_bytes());
        json!({
            "mediaType": "application/vnd.dev.sigstore.bundle.v0.3+json",
            "verificationMaterial": { "publicKey": { "hint": "a made-up key" } },
            "messageSignature": {
                "messageDigest": { "algorithm": "SHA2_256", "digest": digest },
                "signature": signature,
            },
        })
    }
}
