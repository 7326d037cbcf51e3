//! The signing keys of the console and of an approver.

use std::fmt;
use std::path::PathBuf;

use argon2::{Algorithm, Argon2, Params, Version};
use chacha20poly1305::aead::{Aead, KeyInit, Payload};
use chacha20poly1305::{ChaCha20Poly1305, Nonce};
use serde::{Deserialize, Serialize};
use stockade_document::check_format;
use stockade_policy::signing::{SigningKey, normal_public_key};
use stockade_store::{Error as StoreError, Store, file};
use zeroize::Zeroizing;

use crate::error::Error;
use crate::random;

/// The key file does not store Argon2's costs, so other costs need another format version.
const FORMAT_VERSION: u64 = 1;
const ARGON2_MEMORY_KIB: u32 = 64 * 1024;
const ARGON2_PASSES: u32 = 3;
const ARGON2_LANES: u32 = 1;

/// The console's key is stored beside organisations' keys, under a name that none of them can have.
const CONSOLE_KEY_NAME: &str = "_console";

pub fn console_key(store: &Store) -> Result<SigningKey, Error> {
    Ok(store.signing_key(CONSOLE_KEY_NAME)?)
}

/// The line that an approver carries by hand to the console's account.
///
/// The line holds the approver's public key, and the public key of the console that the approver
/// saw. Registering the line therefore proves each side's key to the other side.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Enrolment {
    pub public_key: String,
    pub console_key: String,
}

impl Enrolment {
    pub fn parse(text: &str) -> Result<Self, Error> {
        let (public_key, console_key) = text.trim().split_once(':').ok_or(Error::WrongEnrolment)?;
        Ok(Self {
            public_key: normal_public_key(public_key).map_err(|_| Error::WrongEnrolment)?,
            console_key: normal_public_key(console_key).map_err(|_| Error::WrongEnrolment)?,
        })
    }
}

impl fmt::Display for Enrolment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.public_key, self.console_key)
    }
}

/// An approver's signing key, encrypted under a passphrase.
#[derive(Serialize, Deserialize)]
pub struct EncryptedKey {
    format_version: u64,
    #[serde(flatten)]
    pub enrolment: Enrolment,
    salt: String,
    #[serde(rename = "sealed_seed")]
    encrypted_seed: String,
}

impl EncryptedKey {
    pub fn generate(passphrase: &str, console_key: String) -> Result<Self, Error> {
        let seed = Zeroizing::new(random::bytes::<32>()?);
        let salt = hex::encode(random::bytes::<16>()?);
        let public_key = SigningKey::from_seed(&seed).public_key();
        let enrolment = Enrolment { public_key, console_key };
        let associated_data = enrolment.to_string();
        let payload = Payload { msg: &*seed, aad: associated_data.as_bytes() };
        let encrypted_seed = cipher(passphrase, &salt)?
            .encrypt(&Nonce::default(), payload)
            .map_err(|_| Error::WrongPassphrase)?;
        let encrypted_seed = hex::encode(encrypted_seed);
        Ok(Self { format_version: FORMAT_VERSION, enrolment, salt, encrypted_seed })
    }

    pub fn path(store: &Store) -> PathBuf {
        store.config_dir().join("keys").join("approver.json")
    }

    pub fn read(store: &Store) -> Result<Self, Error> {
        let path = Self::path(store);
        let key: Self = file::read_json(&path, "enroll again")?.ok_or(Error::NotEnrolled)?;
        check_format(key.format_version, FORMAT_VERSION).map_err(StoreError::invalid(&path))?;
        Ok(key)
    }

    pub fn save(&self, store: &Store) -> Result<(), Error> {
        Ok(file::write_json(&Self::path(store), self)?)
    }

    /// Decryption also authenticates the enrolment, so it fails if somebody has changed the
    /// console's key in the file.
    pub(super) fn decrypt(&self, passphrase: &str) -> Result<SigningKey, Error> {
        let encrypted_seed = hex::decode(&self.encrypted_seed).unwrap_or_default();
        let associated_data = self.enrolment.to_string();
        let payload = Payload { msg: &encrypted_seed, aad: associated_data.as_bytes() };
        let seed = cipher(passphrase, &self.salt)?
            .decrypt(&Nonce::default(), payload)
            .map(Zeroizing::new)
            .map_err(|_| Error::WrongPassphrase)?;
        let seed = seed.as_slice().try_into().map_err(|_| Error::WrongPassphrase)?;
        Ok(SigningKey::from_seed(seed))
    }
}

/// Derives the cipher from the passphrase. Each salt gives a key that encrypts only one message,
/// so a nonce of zero is safe.
fn cipher(passphrase: &str, salt: &str) -> Result<ChaCha20Poly1305, Error> {
    let costs = Params::new(ARGON2_MEMORY_KIB, ARGON2_PASSES, ARGON2_LANES, None)
        .map_err(|_| Error::WrongPassphrase)?;
    let mut key = Zeroizing::new([0; 32]);
    Argon2::new(Algorithm::Argon2id, Version::V0x13, costs)
        .hash_password_into(passphrase.as_bytes(), salt.as_bytes(), &mut *key)
        .map_err(|_| Error::WrongPassphrase)?;
    Ok(ChaCha20Poly1305::new((&*key).into()))
}
