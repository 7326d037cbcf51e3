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

/// Checks a public key, and returns it in the one spelling in which keys are compared.
pub fn normal_public_key(text: &str) -> Result<String, Problem> {
    verifying_key(text).map(hex::encode).ok_or_else(|| {
        Problem::new("not an Ed25519 public key of 64 hex digits")
            .with_hint("`stockade policy org key` prints an organisation's key")
    })
}

/// Whether the signature over `message` is valid. A malformed key or signature is not.
pub fn is_signed(message: &[u8], signature: &str, public_key: &str) -> bool {
    let Some(key) = verifying_key(public_key) else { return false };
    let Ok(bytes) = hex::decode(signature) else { return false };
    let Ok(signature) = Signature::from_slice(&bytes) else { return false };
    key.verify_strict(message, &signature).is_ok()
}

fn verifying_key(text: &str) -> Option<VerifyingKey> {
    let bytes: [u8; 32] = hex::decode(text.trim()).ok()?.try_into().ok()?;
    let key = VerifyingKey::from_bytes(&bytes).ok()?;
    // Anyone can make a signature that a weak key accepts.
    if key.is_weak() { None } else { Some(key) }
}
