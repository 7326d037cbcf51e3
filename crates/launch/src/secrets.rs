//! The stored secrets that an entry is granted.

use std::ffi::OsString;

use stockade_egress::Key;
use stockade_permissions::secret::{SecretGrant, placeholder, reference};
use stockade_policy::server::ServerEntry;
use stockade_redact::Redactor;
use zeroize::Zeroizing;

use crate::{Error, UserContext};

#[derive(Default)]
pub struct Secrets(Vec<(SecretGrant, Zeroizing<String>)>);

impl Secrets {
    /// Loads the value of each secret that the entry is granted. A pending secret takes precedence
    /// over a stored one.
    pub fn of(user: &UserContext, server: &ServerEntry) -> Result<Self, Error> {
        let mut loaded = Vec::new();
        if server.secrets.is_empty() {
            return Ok(Self(loaded));
        }
        let stored = user.store.secrets()?;
        for grant in &server.secrets {
            let value = match user.pending_secrets.iter().find(|(name, _)| *name == grant.name) {
                Some((_, pending)) => pending.clone(),
                None => stored.value(&server.name, &grant.name)?,
            };
            loaded.push((grant.clone(), value));
        }
        Ok(Self(loaded))
    }

    /// Each secret's name, with what the addon gets: a placeholder if the secret is bound to a
    /// host, and otherwise the value.
    pub fn given(&self) -> impl Iterator<Item = (&str, String)> {
        self.0.iter().map(|(SecretGrant { name, host }, value)| {
            (name.as_str(), if host.is_some() { placeholder(name) } else { value.to_string() })
        })
    }

    /// Replaces each `{secret:NAME}` with what the addon gets for that secret.
    pub fn fill(&self, text: &str) -> String {
        let mut filled = text.to_owned();
        for (name, given) in self.given() {
            filled = filled.replace(&reference(name), &given);
        }
        filled
    }

    /// Applies [`Self::fill`] to an argument or a variable. One that is not UTF-8 stays as it is.
    pub(crate) fn fill_word(&self, word: OsString) -> OsString {
        match word.to_str() {
            Some(text) => self.fill(text).into(),
            None => word,
        }
    }

    /// The bound secrets, in the form in which the relay adds them to requests.
    pub(crate) fn keys(&self) -> Result<Vec<Key>, Error> {
        let mut keys = Vec::new();
        for (grant, value) in &self.0 {
            if let Some(host) = &grant.host {
                keys.push(Key::new(&grant.name, host.clone(), value.clone())?);
            }
        }
        Ok(keys)
    }

    /// Has the redactor mask the value of every secret, bound or not.
    pub fn make_known(&self, redactor: &mut Redactor) {
        for (_, value) in &self.0 {
            redactor.add_known(value);
        }
    }
}
