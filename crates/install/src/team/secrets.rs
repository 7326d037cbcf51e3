//! Keeps the values of secrets out of a team's file, and their names in it.

use stockade_permissions::append_new;
use stockade_permissions::secret::{SecretGrant, reference};
use stockade_redact::{is_secret_name, secrets_in_arguments};
use stockade_types::{check_variable, template};
use zeroize::Zeroizing;

use super::TeamAddon;
use crate::TeamError;
use crate::secret_text::{
    header_secret_name, is_switch, is_unnamed_key, looks_like_secret, split_auth_scheme,
};

/// The secrets that an entry had in clear, by the names that stand for them.
pub type ClearSecrets = Vec<(String, Zeroizing<String>)>;

impl TeamAddon {
    /// Fails if a secret is in a place from which it cannot be taken.
    pub(super) fn take_secrets(&mut self) -> Result<ClearSecrets, TeamError> {
        let mut taken = self.take_secret_variables();
        taken.extend(self.take_secret_headers()?);
        if let Some(capabilities) = &mut self.capabilities {
            self.secrets.extend(capabilities.take_variables(is_secret_name));
        }
        self.secrets.sort();
        self.secrets.dedup();

        let args: Vec<_> = self.args.iter().map(|stored| template::display(stored)).collect();
        let mut words = args.iter().chain(&self.package.runner_flags).chain(&self.inputs);
        if words.any(|word| looks_like_secret(word)) || secrets_in_arguments(&args).next().is_some()
        {
            return Err(TeamError::SecretInEntry { place: "arguments" });
        }
        let mut addresses = self.source.iter().chain(&self.registry).chain(&self.package.with);
        if addresses.any(|address| looks_like_secret(&template::display(address))) {
            return Err(TeamError::SecretInEntry { place: "address" });
        }
        Ok(taken)
    }

    fn take_secret_variables(&mut self) -> ClearSecrets {
        let mut taken = Vec::new();
        for (name, stored) in self.env.clone() {
            let value = template::display(&stored);
            let is_named_secret =
                is_secret_name(&name) && !is_reference(&value) && !is_switch(&value);
            if is_named_secret || looks_like_secret(&value) {
                self.env.remove(&name);
                self.secrets.push(name.clone());
                taken.push((name, value.into()));
            }
        }
        taken
    }

    fn take_secret_headers(&mut self) -> Result<ClearSecrets, TeamError> {
        let mut taken = Vec::new();
        for (header, value) in &mut self.headers {
            let (scheme, token) = split_auth_scheme(value);
            let is_secret = is_secret_name(header) || is_unnamed_key(header, token);
            if !looks_like_secret(value) && (is_reference(value) || !is_secret) {
                continue;
            }
            let name = header_secret_name(header);
            let is_granted = self.stored_secrets.iter().any(|secret| secret.name == name);
            if is_reference(value) || is_granted || check_variable(&name).is_err() {
                return Err(TeamError::SecretInEntry { place: "headers" });
            }
            append_new(&mut self.stored_secrets, &[SecretGrant::plain(&name)]);
            let with_reference = format!("{scheme}{}", reference(&name));
            taken.push((name, token.to_owned().into()));
            *value = with_reference;
        }
        Ok(taken)
    }

    /// Names the places in which a text travels that looks generated, and so may be a key.
    pub fn places_of_possible_keys(&self) -> Vec<String> {
        let mut places = Vec::new();
        for (name, stored) in &self.env {
            if is_unnamed_key(name, &template::display(stored)) {
                places.push(format!("the variable {name}"));
            }
        }
        let mut flag = "";
        for (index, word) in self.args.iter().enumerate() {
            let (name, value) = word.split_once('=').unwrap_or((flag, word));
            if is_unnamed_key(name, value) {
                places.push(format!("argument {}", index + 1));
            }
            flag = word;
        }
        let address = self.source.as_deref().filter(|source| source.starts_with("http"));
        if address.is_some_and(|stored| !is_reference(stored) && is_unnamed_key("", stored)) {
            places.push("its address".to_owned());
        }
        places
    }

    /// Whether an argument, a variable, a header or the address fills in this variable of the user's.
    pub fn refers_to_variable(&self, name: &str) -> bool {
        let start = format!("{{env:{name}");
        let values = self.env.values().chain(self.headers.values());
        self.args.iter().chain(&self.source).chain(values).any(|text| text.contains(&start))
    }
}

fn is_reference(text: &str) -> bool {
    text.contains("{secret:") || text.contains("{env:")
}
