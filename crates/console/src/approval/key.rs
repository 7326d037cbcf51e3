//! An approver's signing key, kept under a passphrase.

use std::fmt;
use std::path::PathBuf;

use argon2::{Algorithm, Argon2, Params, Version};
use chacha20poly1305::ChaCha20Poly1305;
use chacha20poly1305::aead::{Aead, KeyInit, Payload};
use serde::{Deserialize, Serialize};
use stockade_document::check_format;
use stockade_policy::signing::{SigningKey, normal_public_key};
use stockade_store::{Error as StoreError, Store, file};
use zeroize::Zeroizing;

use crate::{Error, random};

/// It fixes the costs below.
const FORMAT_VERSION: u64 = 1;
const MEMORY_KIB: u32 = 64 * 1024;
const PASSES: u32 = 3;

/// Carried by hand to the console's account. It names the console that the approver saw, so that
/// registering it proves each to the other.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Enrolment {
    pub public_key: String,
    pub console_key: String,
}

#[derive(Serialize, Deserialize)]
pub struct LockedKey {
    format_version: u64,
    #[serde(flatten)]
    pub enrolment: Enrolment,
    salt: String,
    sealed_seed: String,
}

impl Enrolment {
    pub fn parse(text: &str) -> Result<Self, Error> {
        let (own, console) = text.trim().split_once(':').ok_or(Error::WrongEnrolment)?;
        let [public_key, console_key] =
            [own, console].map(|key| normal_public_key(key).map_err(|_| Error::WrongEnrolment));
        Ok(Self { public_key: public_key?, console_key: console_key? })
    }
}

impl fmt::Display for Enrolment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.public_key, self.console_key)
    }
}

impl LockedKey {
    pub fn generate(passphrase: &str, console_key: String) -> Result<Self, Error> {
        let (seed, salt) = (Zeroizing::new(random::<32>()?), hex::encode(random::<16>()?));
        let enrolment =
            Enrolment { public_key: SigningKey::from_seed(&seed).public_key(), console_key };
        let aad = enrolment.to_string();
        let sealed = cipher(passphrase, &salt)?
            .encrypt(&Default::default(), Payload { msg: &*seed, aad: aad.as_bytes() });
        let sealed_seed = hex::encode(sealed.map_err(|_| Error::WrongPassphrase)?);
        Ok(Self { format_version: FORMAT_VERSION, enrolment, salt, sealed_seed })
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

    /// This fails too if the console's key in the file was changed.
    pub(super) fn unlock(&self, passphrase: &str) -> Result<SigningKey, Error> {
        let (sealed, aad) =
            (hex::decode(&self.sealed_seed).unwrap_or_default(), self.enrolment.to_string());
        let seed = cipher(passphrase, &self.salt)?
            .decrypt(&Default::default(), Payload { msg: &sealed, aad: aad.as_bytes() });
        let seed = Zeroizing::new(seed.unwrap_or_default());
        Ok(SigningKey::from_seed(seed[..].try_into().map_err(|_| Error::WrongPassphrase)?))
    }
}

/// Each salt gives a key that encrypts one message, so the nonce is zero.
fn cipher(passphrase: &str, salt: &str) -> Result<ChaCha20Poly1305, Error> {
    let mut key = Zeroizing::new([0; 32]);
    Params::new(MEMORY_KIB, PASSES, 1, None)
        .map(|costs| Argon2::new(Algorithm::Argon2id, Version::V0x13, costs))
        .and_then(|argon2| {
            argon2.hash_password_into(passphrase.as_bytes(), salt.as_bytes(), &mut *key)
        })
        .map_err(|_| Error::WrongPassphrase)?;
    Ok(ChaCha20Poly1305::new((&*key).into()))
}
