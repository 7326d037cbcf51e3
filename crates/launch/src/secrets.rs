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
    pub fn of(user: &UserContext, server: &ServerEntry) -> Result<Self, Error> {
        if server.secrets.is_empty() {
            return Ok(Self(Vec::new()));
        }
        let stored = user.store.secrets()?;
        let load = |grant: &SecretGrant| {
            let pending = user.pending_secrets.iter().find(|(name, _)| *name == grant.name);
            let value = pending.map_or_else(
                || stored.value(&server.name, &grant.name),
                |(_, value)| Ok(value.clone()),
            );
            Ok((grant.clone(), value?))
        };
        server.secrets.iter().map(load).collect::<Result<_, _>>().map(Self)
    }

    /// Each name, with what the addon gets: the value, or a placeholder.
    pub(crate) fn given(&self) -> impl Iterator<Item = (&str, String)> {
        self.0.iter().map(|(SecretGrant { name, host }, value)| {
            (name.as_str(), if host.is_some() { placeholder(name) } else { value.to_string() })
        })
    }

    /// Puts what the addon gets in place of each `{secret:NAME}`.
    pub fn fill(&self, text: &str) -> String {
        self.given()
            .fold(text.to_owned(), |text, (name, given)| text.replace(&reference(name), &given))
    }

    pub(crate) fn fill_word(&self, word: OsString) -> OsString {
        word.into_string().map_or_else(|raw| raw, |text| self.fill(&text).into())
    }

    pub(crate) fn keys(&self) -> Result<Vec<Key>, Error> {
        let bound = self.0.iter().filter_map(|(grant, value)| {
            Some(Key::new(&grant.name, grant.host.clone()?, value.clone()))
        });
        Ok(bound.collect::<Result<_, _>>()?)
    }

    pub fn make_known(&self, redactor: &mut Redactor) {
        self.0.iter().for_each(|(_, value)| redactor.add_known(value));
    }
}
