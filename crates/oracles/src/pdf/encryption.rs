//! The encryption dictionary, which can be read without a password.

use lopdf::encryption::DecryptionError;
use lopdf::{Dictionary, Document, Error, Object, ObjectId};

use super::resolver::Resolver;
use super::syntax::written_before;
use super::xref;
use crate::answer::{NoAnswer, Result};

const MIN_KEY_BITS: i64 = 40;
const MAX_RC4_KEY_BITS: i64 = 128;

/// An encryption dictionary, with each reference replaced by its target.
pub(super) struct Encryption {
    pub(super) keys: Dictionary,
    /// The object that holds the dictionary, unless the trailer itself does.
    pub(super) id: Option<ObjectId>,
    /// Whether `lopdf` understands the dictionary in the form that the file has.
    is_in_usual_form: bool,
}

impl Encryption {
    /// Reads the dictionary from the file's bytes, since `lopdf` drops it after decrypting.
    pub(super) fn read(body: &[u8], document: &Document) -> Result<Option<Self>> {
        let decrypted_with =
            document.encryption_state.as_ref().and_then(|state| state.encrypt_object_id());
        let entry = match (decrypted_with, document.trailer.get(b"Encrypt")) {
            (Some(id), _) => Object::Reference(id),
            (None, Ok(entry)) => entry.clone(),
            (None, Err(_)) => return Ok(None),
        };
        let id = entry.as_reference().ok();
        let mut resolver = Resolver::new(|id| xref::read(body, &document.reference_table, id));
        let Object::Dictionary(keys) = resolver.resolve(entry)? else {
            return Err(NoAnswer::Damaged);
        };
        let mut encryption = Self { keys, id, is_in_usual_form: false };
        let has_usual_length =
            encryption.integer(b"Length").is_none_or(|bits| bits == encryption.key_bits());
        let has_direct_file_id = matches!(document.trailer.get(b"ID"), Ok(Object::Array(_)));
        encryption.is_in_usual_form =
            id.is_some() && resolver.references == 1 && has_usual_length && has_direct_file_id;
        Ok(Some(encryption))
    }

    pub(super) fn integer(&self, key: &[u8]) -> Option<i64> {
        self.keys.get(key).and_then(Object::as_i64).ok()
    }

    /// Returns the version of the algorithm.
    pub(super) fn version(&self) -> i64 {
        self.integer(b"V").unwrap_or(0)
    }

    /// Returns whether passwords protect the file, as opposed to certificates or a plug-in.
    pub(super) fn uses_passwords(&self) -> bool {
        matches!(self.keys.get(b"Filter").and_then(Object::as_name), Ok(b"Standard"))
    }

    pub(super) fn crypt_filters(&self) -> impl Iterator<Item = &Dictionary> {
        let filters = self.keys.get(b"CF").and_then(Object::as_dict).into_iter();
        filters.flat_map(Dictionary::iter).filter_map(|(_, filter)| filter.as_dict().ok())
    }

    /// Returns the crypt filter that `StmF` names for streams, or `StrF` for strings.
    pub(super) fn crypt_filter(&self, key: &[u8]) -> Option<&Dictionary> {
        let name = self.keys.get(key).and_then(Object::as_name).ok()?;
        self.keys.get(b"CF").ok()?.as_dict().ok()?.get(name).ok()?.as_dict().ok()
    }

    /// Returns the key's length. Most versions fix it, and readers then ignore `Length`.
    fn key_bits(&self) -> i64 {
        match (self.version(), self.integer(b"Length")) {
            (5, _) => 256,
            (4, _) => 128,
            (2, Some(bytes @ ..MIN_KEY_BITS)) => bytes.saturating_mul(8),
            (2, Some(bits)) => bits,
            _ => MIN_KEY_BITS,
        }
    }

    /// Returns the lengths of key with which to rewrite the file, unless `lopdf` needs no help.
    pub(super) fn key_lengths_to_try(&self) -> Vec<i64> {
        if !self.uses_passwords() {
            return Vec::new();
        }
        // The specification's default is the shortest key, but producers also omit the longest.
        if self.version() == 2 && self.integer(b"Length").is_none() {
            return vec![MIN_KEY_BITS, MAX_RC4_KEY_BITS];
        }
        if self.is_in_usual_form { Vec::new() } else { vec![self.key_bits()] }
    }

    /// Returns a copy of the file with one more revision, which has the dictionary in the form that
    /// `lopdf` understands. MuPDF, for one, writes the dictionary into the trailer instead.
    pub(super) fn rewrite(
        &self,
        body: &[u8],
        document: &Document,
        key_bits: i64,
    ) -> Result<Vec<u8>> {
        let mut keys = self.keys.clone();
        keys.set("Length", key_bits);
        let number = document.reference_table.max_id().saturating_add(1);
        let mut resolver = Resolver::new(|id| xref::read(body, &document.reference_table, id));
        let file_id = match document.trailer.get(b"ID") {
            Ok(file_id) => resolver.resolve(file_id.clone())?,
            Err(_) => Object::Array(vec![Object::string_literal(""); 2]),
        };
        let mut trailer = document.trailer.clone();
        trailer.set("ID", file_id);
        trailer.set("Encrypt", (number, 0));
        trailer.set("Size", i64::from(number) + 1);
        trailer.set("Prev", document.xref_start as i64);

        let mut file = [body, b"\n"].concat();
        let object_offset = file.len();
        file.extend(format!("{number} 0 obj\n").bytes());
        file.extend(written_before(keys, "endobj\n")?);
        let table_offset = file.len();
        file.extend(format!("xref\n{number} 1\n{object_offset:010} 00000 n \ntrailer\n").bytes());
        file.extend(written_before(trailer, &format!("\nstartxref\n{table_offset}\n%%EOF\n"))?);
        Ok(file)
    }
}

/// Returns why `lopdf` did not decrypt a document.
pub(super) fn why_locked(encryption: &Encryption, document: &Document) -> NoAnswer {
    let is_password_wrong = matches!(
        document.authenticate_user_password(""),
        Err(Error::Decryption(DecryptionError::IncorrectPassword))
    );
    if is_password_wrong || !encryption.uses_passwords() {
        return NoAnswer::Encrypted;
    }
    NoAnswer::Unsupported("this form of encryption")
}
