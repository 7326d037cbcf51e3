//! Encrypts a message to a public key: HPKE (RFC 9180) in base mode, with X25519, HKDF-SHA256 and
//! ChaCha20-Poly1305.

use hpke::aead::ChaCha20Poly1305 as Aead;
use hpke::kdf::HkdfSha256 as Kdf;
use hpke::kem::X25519HkdfSha256 as X25519;
use hpke::{Deserializable, Kem, OpModeR, OpModeS, Serializable};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use zeroize::Zeroizing;

use crate::error::Error;

const INFO: &[u8] = b"stockade/sealed/v1";
/// A message is padded to a multiple of this length, so that its length tells little.
const PADDING_BLOCK_BYTES: usize = 4096;
/// A buffer that grew would leave copies of the plaintext behind, which nothing would wipe.
const PLAINTEXT_CAPACITY: usize = 16 * PADDING_BLOCK_BYTES;

/// A private key that is made for a single message.
pub(crate) struct OneUseKey(<X25519 as Kem>::PrivateKey);

/// An encrypted message. Both fields are in hex.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Sealed {
    #[serde(rename = "key")]
    encapsulated_key: String,
    ciphertext: String,
}

impl OneUseKey {
    pub(crate) fn generate() -> Self {
        let (private_key, _) = X25519::gen_keypair();
        Self(private_key)
    }

    /// The public key, in hex.
    pub(crate) fn public_key(&self) -> String {
        hex::encode(X25519::sk_to_pk(&self.0).to_bytes())
    }

    pub(crate) fn open<T: DeserializeOwned>(
        &self,
        sealed: &Sealed,
        context: &str,
    ) -> Result<T, Error> {
        let encapsulated_key = key_from_hex(&sealed.encapsulated_key)?;
        let ciphertext = hex::decode(&sealed.ciphertext).map_err(|_| Error::BrokenSeal)?;
        let plaintext = hpke::single_shot_open::<Aead, Kdf, X25519>(
            &OpModeR::Base,
            &self.0,
            &encapsulated_key,
            INFO,
            &ciphertext,
            context.as_bytes(),
        )
        .map_err(|_| Error::BrokenSeal)?;
        // The parser's error is dropped, because its message could quote the plaintext.
        serde_json::from_slice(&Zeroizing::new(plaintext)).map_err(|_| Error::BrokenSeal)
    }
}

/// Encrypts `value` as JSON. Opening the result takes the private half of `public_key`, and the
/// same `context`.
pub(crate) fn seal(
    value: &impl Serialize,
    public_key: &str,
    context: &str,
) -> Result<Sealed, Error> {
    let mut plaintext = Zeroizing::new(Vec::with_capacity(PLAINTEXT_CAPACITY));
    serde_json::to_writer(&mut *plaintext, value).map_err(|_| Error::BrokenSeal)?;
    let padded_length = plaintext.len().next_multiple_of(PADDING_BLOCK_BYTES);
    plaintext.resize(padded_length, b' ');
    let (encapsulated_key, ciphertext) = hpke::single_shot_seal::<Aead, Kdf, X25519>(
        &OpModeS::Base,
        &key_from_hex(public_key)?,
        INFO,
        &plaintext,
        context.as_bytes(),
    )
    .map_err(|_| Error::BrokenSeal)?;
    Ok(Sealed {
        encapsulated_key: hex::encode(encapsulated_key.to_bytes()),
        ciphertext: hex::encode(ciphertext),
    })
}

fn key_from_hex<T: Deserializable>(text: &str) -> Result<T, Error> {
    let bytes = hex::decode(text).map_err(|_| Error::BrokenSeal)?;
    T::from_bytes(&bytes).map_err(|_| Error::BrokenSeal)
}
