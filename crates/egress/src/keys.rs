//! Puts real keys in a request's headers, in place of their placeholders.

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD};
use hyper::HeaderMap;
use hyper::header::{AUTHORIZATION, HOST, HeaderValue};
use memchr::memmem;
use stockade_permissions::secret::placeholder;
use stockade_types::hosts::{Host, HostRule};
use zeroize::Zeroizing;

use crate::Error;

/// Shorter runs of Base64 turn up by chance.
const SHORTEST_ENCODED: usize = 8;

/// A secret, and the one host that may be sent it.
#[derive(Clone)]
pub struct Key {
    pub(crate) host: HostRule,
    placeholder: String,
    value: Zeroizing<String>,
}

impl Key {
    pub fn new(name: &str, host: HostRule, value: Zeroizing<String>) -> Result<Self, Error> {
        if value.is_empty() || value.contains(char::is_control) {
            return Err(Error::UnfitKey(name.to_owned()));
        }
        Ok(Self { host, placeholder: placeholder(name), value })
    }

    pub(crate) fn is_for(&self, name: &str, port: u16) -> bool {
        Host::parse(name).is_some_and(|host| self.host == HostRule::At(host, port))
    }

    pub(crate) fn put_in(&self, headers: &mut HeaderMap) {
        for (name, value) in headers.iter_mut().filter(|(name, _)| *name != HOST) {
            let in_basic = || {
                let (scheme, encoded) = value.to_str().ok()?.split_once(' ')?;
                let encoded = Some(encoded.trim())
                    .filter(|_| name == AUTHORIZATION && scheme.eq_ignore_ascii_case("basic"))?;
                let login = self.swapped(&BASE64_STANDARD.decode(encoded).ok()?)?;
                Some(format!("{scheme} {}", BASE64_STANDARD.encode(login)).into_bytes())
            };
            let swapped = self.swapped(value.as_bytes()).or_else(in_basic);
            if let Some(swapped) = swapped.and_then(|bytes| HeaderValue::from_bytes(&bytes).ok()) {
                *value = swapped;
            }
        }
    }

    fn swapped(&self, text: &[u8]) -> Option<Vec<u8>> {
        let (mut swapped, mut copied) = (Vec::new(), 0);
        for at in memmem::find_iter(text, &self.placeholder) {
            swapped.extend([&text[copied..at], self.value.as_bytes()].concat());
            copied = at + self.placeholder.len();
        }
        (copied > 0).then(|| [&swapped, &text[copied..]].concat())
    }

    /// The value, and what Base64 makes of it.
    pub(crate) fn encodings(&self) -> Vec<String> {
        // It depends on where the value starts. Its first and last digits also hold other bits.
        let in_base64 = (0..3usize).filter_map(|before| {
            let bytes = [&[0; 2][..before], self.value.as_bytes()].concat();
            let encoded = BASE64_STANDARD_NO_PAD.encode(&bytes);
            let own = encoded.get((before * 4).div_ceil(3)..bytes.len() * 4 / 3)?;
            (own.len() >= SHORTEST_ENCODED).then(|| own.to_owned())
        });
        let in_both = in_base64.flat_map(|own| [own.replace('+', "-").replace('/', "_"), own]);
        let mut all = Vec::from_iter([self.value.to_string()].into_iter().chain(in_both));
        all.dedup();
        all
    }
}
