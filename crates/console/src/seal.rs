//! HPKE (RFC 9180) in base mode, with X25519, HKDF-SHA256 and ChaCha20-Poly1305.

use hpke::aead::ChaCha20Poly1305 as Aead;
use hpke::kdf::HkdfSha256 as Kdf;
use hpke::kem::X25519HkdfSha256 as X25519;
use hpke::{Deserializable, Kem, OpModeR, OpModeS, Serializable};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use zeroize::Zeroizing;

use crate::Error;

const INFO: &[u8] = b"stockade/sealed/v1";
/// Messages are padded to a multiple of this, so that a length tells little.
const BLOCK: usize = 4096;

pub(crate) struct OneUseKey(<X25519 as Kem>::PrivateKey);

/// In hex.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Sealed {
    key: String,
    ciphertext: String,
}

impl OneUseKey {
    pub(crate) fn generate() -> Self {
        Self(X25519::gen_keypair().0)
    }

    pub(crate) fn public(&self) -> String {
        hex::encode(X25519::sk_to_pk(&self.0).to_bytes())
    }

    pub(crate) fn open<T: DeserializeOwned>(
        &self,
        sealed: &Sealed,
        context: &str,
    ) -> Result<T, Error> {
        let open = || {
            let (key, text) = (from_hex(&sealed.key)?, hex::decode(&sealed.ciphertext).ok()?);
            let plain = hpke::single_shot_open::<Aead, Kdf, X25519>(
                &OpModeR::Base,
                &self.0,
                &key,
                INFO,
                &text,
                context.as_bytes(),
            );
            serde_json::from_slice(&Zeroizing::new(plain.ok()?)).ok()
        };
        open().ok_or(Error::BrokenSeal)
    }
}

/// It opens only with the private half of `to`, and under the same `context`.
pub(crate) fn seal(value: &impl Serialize, to: &str, context: &str) -> Result<Sealed, Error> {
    let seal = || {
        let mut plain = Zeroizing::new(Vec::with_capacity(16 * BLOCK));
        serde_json::to_writer(&mut *plain, value).ok()?;
        let padded = plain.len().next_multiple_of(BLOCK);
        plain.resize(padded, b' ');
        hpke::single_shot_seal::<Aead, Kdf, X25519>(
            &OpModeS::Base,
            &from_hex(to)?,
            INFO,
            &plain,
            context.as_bytes(),
        )
        .ok()
    };
    let (key, ciphertext) = seal().ok_or(Error::BrokenSeal)?;
    Ok(Sealed { key: hex::encode(key.to_bytes()), ciphertext: hex::encode(ciphertext) })
}

fn from_hex<T: Deserializable>(text: &str) -> Option<T> {
    T::from_bytes(&hex::decode(text).ok()?).ok()
}
