//! Questions about a PDF's encryption. None of them needs the password.

use lopdf::{Dictionary, Object};

use crate::answer::{NoAnswer, Result};
use crate::family::Family;
use crate::pdf::document::has_flag;
use crate::pdf::encryption::Encryption;
use crate::pdf::load::Loaded;

const PRINT_BIT: u32 = 3;
const COPY_BIT: u32 = 5;
/// Earlier versions of the algorithm have only RC4.
const FIRST_VERSION_WITH_CRYPT_FILTERS: i64 = 4;
const AES_256_VERSION: i64 = 5;
/// The revision that PDF 2.0 defines. The one before it checks passwords weakly.
const AES_256_REVISION: i64 = 6;

pub(crate) const ENCRYPTION: Family = Family {
    manifests: include_str!("../../../manifests/pdf-encryption.toml"),
    questions: &[
        ("pdf.encrypted", |file| if_encrypted(file, |_| Ok(true))),
        ("pdf.needs-password", needs_password),
        ("pdf.printing-restricted", |file| if_encrypted(file, |how| forbids(how, PRINT_BIT))),
        ("pdf.copying-restricted", |file| if_encrypted(file, |how| forbids(how, COPY_BIT))),
        ("pdf.uses-rc4-encryption", |file| if_encrypted(file, uses_rc4)),
        ("pdf.uses-aes256-encryption", |file| if_encrypted(file, uses_aes_256)),
        ("pdf.has-public-key-encryption", |file| {
            if_encrypted(file, |how| Ok(!how.uses_passwords()))
        }),
        ("pdf.leaves-metadata-unencrypted", |file| if_encrypted(file, leaves_metadata)),
    ],
};

/// Answers whether the file is encrypted in a way that passes `test`.
fn if_encrypted(file: &[u8], test: fn(&Encryption) -> Result<bool>) -> Result<bool> {
    let loaded = Loaded::read(file)?;
    match &loaded.encryption {
        Some(encryption) => test(encryption),
        None => loaded.condition.answer(false),
    }
}

fn needs_password(file: &[u8]) -> Result<bool> {
    let loaded = Loaded::read(file)?;
    match loaded.require_unlocked() {
        Ok(()) => loaded.condition.answer(false),
        Err(NoAnswer::Encrypted) => Ok(true),
        Err(reason) => Err(reason),
    }
}

fn forbids(encryption: &Encryption, bit: u32) -> Result<bool> {
    // With certificates, each recipient's permissions are encrypted too.
    if !encryption.uses_passwords() {
        return Err(NoAnswer::Encrypted);
    }
    let permissions = encryption.keys.get(b"P")?;
    permissions.as_float()?;
    Ok(!has_flag(Some(permissions), bit))
}

fn uses_rc4(encryption: &Encryption) -> Result<bool> {
    Ok(encryption.version() < FIRST_VERSION_WITH_CRYPT_FILTERS
        || encryption.crypt_filters().any(|filter| method(filter) == b"V2"))
}

fn uses_aes_256(encryption: &Encryption) -> Result<bool> {
    let is_aes_256 =
        |key| encryption.crypt_filter(key).is_some_and(|filter| method(filter) == b"AESV3");
    // Only encryption with passwords has revisions.
    let is_current =
        !encryption.uses_passwords() || encryption.integer(b"R") >= Some(AES_256_REVISION);
    Ok(encryption.version() == AES_256_VERSION
        && is_current
        && is_aes_256(b"StmF")
        && is_aes_256(b"StrF"))
}

fn method(crypt_filter: &Dictionary) -> &[u8] {
    crypt_filter.get(b"CFM").and_then(Object::as_name).unwrap_or_default()
}

fn leaves_metadata(encryption: &Encryption) -> Result<bool> {
    let says_so =
        |keys: &Dictionary| matches!(keys.get(b"EncryptMetadata"), Ok(Object::Boolean(false)));
    // With certificates, the entry is in the crypt filter.
    Ok(says_so(&encryption.keys) || encryption.crypt_filter(b"StmF").is_some_and(says_so))
}
