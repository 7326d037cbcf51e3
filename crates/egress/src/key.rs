//! A bound key, which takes the place of its placeholder in a request's headers.

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD};
use hyper::HeaderMap;
use hyper::header::{AUTHORIZATION, HOST, HeaderValue};
use memchr::memmem;
use stockade_permissions::secret::placeholder;
use stockade_types::hosts::{Host, HostRule};
use zeroize::Zeroizing;

use crate::error::Error;

/// A shorter run of Base64 would turn up in responses by chance.
const MIN_BASE64_LENGTH: usize = 8;

/// A secret, and the one host that the secret may be sent to.
#[derive(Clone)]
pub struct Key {
    host: HostRule,
    placeholder: String,
    value: Zeroizing<String>,
}

impl Key {
    pub fn new(name: &str, host: HostRule, value: Zeroizing<String>) -> Result<Self, Error> {
        if value.is_empty() || value.contains(char::is_control) {
            return Err(Error::InvalidKey(name.to_owned()));
        }
        Ok(Self { host, placeholder: placeholder(name), value })
    }

    pub(crate) fn host_name(&self) -> Option<&str> {
        match &self.host {
            HostRule::At(Host::Name(name), _) => Some(name),
            _ => None,
        }
    }

    pub(crate) fn is_for(&self, name: &str, port: u16) -> bool {
        Host::parse(name).is_some_and(|host| self.host == HostRule::At(host, port))
    }

    /// Replaces the placeholder with the secret in every header but `Host`.
    pub(crate) fn insert_into(&self, headers: &mut HeaderMap) {
        for (name, value) in headers {
            if name == HOST {
                continue;
            }
            let mut replaced = self.replace_placeholder(value.as_bytes());
            if replaced.is_none() && name == AUTHORIZATION {
                replaced = self.replace_in_basic_credentials(value);
            }
            if let Some(replaced) = replaced
                && let Ok(replaced) = HeaderValue::from_bytes(&replaced)
            {
                *value = replaced;
            }
        }
    }

    /// Returns `None` if `text` does not hold the placeholder.
    fn replace_placeholder(&self, text: &[u8]) -> Option<Vec<u8>> {
        let mut replaced = Vec::new();
        let mut copied_bytes = 0;
        for start in memmem::find_iter(text, &self.placeholder) {
            replaced.extend_from_slice(&text[copied_bytes..start]);
            replaced.extend_from_slice(self.value.as_bytes());
            copied_bytes = start + self.placeholder.len();
        }
        if copied_bytes == 0 {
            return None;
        }
        replaced.extend_from_slice(&text[copied_bytes..]);
        Some(replaced)
    }

    /// Replaces the placeholder inside the Base64 of an `Authorization: Basic` header.
    fn replace_in_basic_credentials(&self, header: &HeaderValue) -> Option<Vec<u8>> {
        let (scheme, encoded) = header.to_str().ok()?.split_once(' ')?;
        if !scheme.eq_ignore_ascii_case("basic") {
            return None;
        }
        let credentials = BASE64_STANDARD.decode(encoded.trim()).ok()?;
        let replaced = self.replace_placeholder(&credentials)?;
        Some(format!("{scheme} {}", BASE64_STANDARD.encode(replaced)).into_bytes())
    }

    /// The forms in which a response may hold the secret: as it is, and in both alphabets of
    /// Base64 at each of the three alignments.
    pub(crate) fn encodings(&self) -> Vec<String> {
        let mut encodings = vec![self.value.to_string()];
        for offset in 0..3 {
            if let Some(standard) = self.base64_at(offset) {
                let url_safe = standard.replace('+', "-").replace('/', "_");
                encodings.extend([url_safe, standard]);
            }
        }
        encodings.dedup();
        encodings
    }

    /// The Base64 digits of the secret when `offset` other bytes come before the secret. A first
    /// or last digit that also holds bits of a neighbouring byte is left out.
    fn base64_at(&self, offset: usize) -> Option<String> {
        let mut bytes = vec![0; offset];
        bytes.extend_from_slice(self.value.as_bytes());
        let encoded = BASE64_STANDARD_NO_PAD.encode(&bytes);
        let start = (offset * 4).div_ceil(3);
        let end = bytes.len() * 4 / 3;
        let digits = encoded.get(start..end)?;
        if digits.len() >= MIN_BASE64_LENGTH { Some(digits.to_owned()) } else { None }
    }
}
