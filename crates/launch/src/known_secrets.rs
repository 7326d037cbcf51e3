//! The secrets of all addons that can be known without starting one.

use stockade_policy::rules::Rules;
use stockade_policy::server::ServerEntry;
use stockade_redact::{Redactor, is_secret_name, secrets_in_arguments};
use stockade_types::template;

use crate::UserContext;

/// A redactor for text that belongs to no one addon, such as a call's arguments. It does not know
/// the values in a keyring, since reading those could make it ask its user for a password.
pub fn redactor_for_all(user: &UserContext, rules: &Rules) -> Redactor {
    let mut redactor = rules.redactor();
    for value in user.store.secrets().unwrap_or_default().values_in_file() {
        redactor.add_known(value);
    }
    for (name, value) in &user.env {
        if is_secret_name(&name.to_string_lossy()) {
            redactor.add_known(&value.to_string_lossy());
        }
    }
    for server in rules.config.servers() {
        add_typed_secrets(&mut redactor, server);
    }
    redactor
}

fn add_typed_secrets(redactor: &mut Redactor, server: &ServerEntry) {
    let keys = server.transport.keys();
    for (_, value) in keys.stdio.env.iter().filter(|(name, _)| is_secret_name(name)) {
        redactor.add_known(&template::display(value));
    }
    for value in secrets_in_arguments(&keys.stdio.args) {
        redactor.add_known(&template::display(value));
    }
    for (_, value) in keys.http.headers.iter().filter(|(name, _)| is_secret_name(name)) {
        // The last word, so that a token is masked without the `Bearer` before it too.
        redactor.add_known(value.rsplit(' ').next().unwrap_or(value));
    }
}
