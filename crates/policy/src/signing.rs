//! Ed25519, with keys and signatures in hex.

use ed25519_dalek::{Signature, Signer, VerifyingKey};
use stockade_document::Problem;

pub struct SigningKey(ed25519_dalek::SigningKey);

impl SigningKey {
    pub fn from_seed(seed: &[u8; 32]) -> Self {
        Self(ed25519_dalek::SigningKey::from_bytes(seed))
    }

    pub fn public_key(&self) -> String {
        hex::encode(self.0.verifying_key())
    }

    pub fn sign(&self, message: &[u8]) -> String {
        hex::encode(self.0.sign(message).to_bytes())
    }
}

/// A public key in the one spelling by which keys are compared.
pub fn normal_public_key(text: &str) -> Result<String, Problem> {
    verifying_key(text).map(hex::encode).ok_or_else(|| {
        Problem::new("not an Ed25519 public key of 64 hex digits")
            .with_hint("`stockade policy org key` prints an organisation's key")
    })
}

pub fn is_signed(message: &[u8], signature: &str, public_key: &str) -> bool {
    let signature =
        hex::decode(signature).ok().and_then(|bytes| Signature::from_slice(&bytes).ok());
    let pair = verifying_key(public_key).zip(signature);
    pair.is_some_and(|(key, signature)| key.verify_strict(message, &signature).is_ok())
}

fn verifying_key(text: &str) -> Option<VerifyingKey> {
    let bytes = hex::decode(text.trim()).ok()?;
    VerifyingKey::from_bytes(bytes.as_slice().try_into().ok()?).ok().filter(|key| !key.is_weak())
}
