//! `stockade secret …`

use std::io::{self, Read};

use serde_json::json;
use stockade_launch::UserContext;
use stockade_policy::config::Config;
use stockade_policy::server::ServerEntry;
use stockade_store::{Error, Keeping, SecretName, Secrets};
use stockade_types::{check_name, check_variable};
use zeroize::Zeroizing;

use crate::args::{Consent, Format, admin};
use crate::audit;
use crate::failure::{DONE, Failure, Outcome};
use crate::ui::{self, Echo, Keyboard, Stream, Table};

/// Half of what the kernel lets one variable hold.
const LONGEST_BYTES: usize = 64 * 1024;

pub(super) fn run(command: admin::Secret) -> Outcome {
    let user = &UserContext::detect()?;
    match command {
        admin::Secret::Set { which, file, value } => {
            if value.is_some() || which.name.contains('=') {
                return Err(Failure::usage(
                    "a secret is never taken from the command line, which other programs can read",
                    "give only its name, and type or pipe in the value",
                ));
            }
            let name = which.checked()?;
            let value =
                Keyboard::open().map_or_else(piped, |keyboard| typed(keyboard, name.name))?;
            let place =
                store(user, name, &value, if file { Keeping::File } else { Keeping::Keyring })?;
            ui::say(&format!("Stored {} in {place}.", name.name));
            DONE
        }
        admin::Secret::List(format) => list(user, format),
        admin::Secret::Remove { which, consent } => remove(user, which.checked()?, consent),
    }
}

impl admin::SecretName {
    fn checked(&self) -> Result<SecretName<'_>, Failure> {
        let checked =
            check_variable(&self.name).and(self.addon.as_deref().map_or(Ok(()), check_name));
        checked.map_err(|problem| Failure::from(problem).with_status(2))?;
        Ok(SecretName { addon: self.addon.as_deref(), name: &self.name })
    }
}

/// Asks for each of an entry's secrets that is not stored yet.
pub(super) fn ask_for_missing(user: &UserContext, server: &ServerEntry) -> Result<(), Failure> {
    for name in server.secrets.iter().map(|secret| secret.name.as_str()) {
        if user.store.secrets()?.meant(&server.name, name).is_none() {
            let keyboard = Keyboard::open().ok_or_else(|| Error::NoSecret(name.to_owned()))?;
            let value = typed(keyboard, name)?;
            let place = store(user, SecretName { addon: None, name }, &value, Keeping::Keyring)?;
            ui::status(&format!("Stored {name} in {place}."));
        }
    }
    Ok(())
}

/// Asks for the secrets that a source wants, and that are not stored as its own.
pub(super) fn ask_for_own(
    addon: &str,
    names: Vec<String>,
) -> Result<Vec<(String, Zeroizing<String>)>, Failure> {
    let ask = |name: String| {
        let missing = || stockade_install::Error::MissingSecret {
            addon: addon.to_owned(),
            name: name.clone(),
        };
        let value = typed(Keyboard::open().ok_or_else(missing)?, &name)?;
        Ok((name, value))
    };
    names.into_iter().map(ask).collect()
}

fn typed(mut keyboard: Keyboard, name: &str) -> Result<Zeroizing<String>, Failure> {
    usable(&keyboard.line(&format!("Value of {name} (not shown): "), Echo::Off)?)
}

fn piped() -> Result<Zeroizing<String>, Failure> {
    let mut bytes = Zeroizing::new(Vec::new());
    let read = io::stdin().take(2 * LONGEST_BYTES as u64 + 4).read_to_end(&mut bytes);
    read.map_err(|error| Failure::plain(format!("could not read the value: {error}")))?;
    usable(&Zeroizing::new(stockade_document::decode(&bytes)?))
}

fn usable(value: &str) -> Result<Zeroizing<String>, Failure> {
    let why = match value.trim() {
        "" => "is empty",
        value if value.len() > LONGEST_BYTES => "is longer than the limit of 64 KiB",
        value if value.contains('\0') => "has a zero byte, which no variable can hold",
        value => return Ok(value.to_owned().into()),
    };
    Err(Failure::new(format!("the value {why}"), "nothing was stored; give the secret as text"))
}

/// Returns where it went, in words.
pub(super) fn store(
    user: &UserContext,
    name: SecretName<'_>,
    value: &str,
    wanted: Keeping,
) -> Result<String, Failure> {
    let keeping = user.store.set_secret(name, value, wanted)?;
    audit::record(user, "secret_set", &json!({ "name": name.name, "addon": name.addon }));
    let file = user.abbreviate(&user.store.secrets_file());
    Ok(match keeping {
        Keeping::Keyring => "the system's keyring".to_owned(),
        Keeping::File if wanted == Keeping::File => format!("the private file {file}"),
        Keeping::File => format!("the private file {file}, since no keyring is running"),
    })
}

fn users<'c>(config: &'c Config, secrets: &Secrets, secret: SecretName<'_>) -> Vec<&'c str> {
    let uses = |server: &&ServerEntry| {
        server
            .secrets
            .iter()
            .any(|granted| secrets.meant(&server.name, &granted.name) == Some(secret))
    };
    config.servers().filter(uses).map(|server| server.name.as_str()).collect()
}

fn list(user: &UserContext, format: Format) -> Outcome {
    let (secrets, config) = (user.store.secrets()?, user.store.config()?);
    let (mut table, mut rows) = (Table::with_header(&["NAME", "KEPT IN", "USED BY"]), Vec::new());
    for (secret, keeping) in secrets.all() {
        let (SecretName { addon, name }, users) = (secret, users(&config, &secrets, secret));
        rows.push(json!({ "name": name, "addon": addon, "kept_in": keeping, "used_by": users }));
        let title = addon.map_or(name.to_owned(), |addon| format!("{name} (--addon {addon})"));
        let place = if keeping == Keeping::File { "private file" } else { "keyring" };
        table.row([title.into(), place.into(), users.join(", ").into()]);
    }
    if format.json {
        ui::json(&json!({ "secrets": rows }));
    } else if rows.is_empty() {
        ui::status("No secret is stored. `stockade secret set NAME` stores one.");
    } else {
        table.print(Stream::Out);
    }
    DONE
}

fn remove(user: &UserContext, secret: SecretName<'_>, consent: Consent) -> Outcome {
    let (secrets, config, name) = (user.store.secrets()?, user.store.config()?, secret.name);
    if secrets.all().all(|(stored, _)| stored != secret) {
        let message = Error::NoSecret(name.to_owned()).to_string();
        return Err(Failure::new(message, "`stockade secret list` shows what there is"));
    }
    let users = users(&config, &secrets, secret);
    if !users.is_empty() {
        let (users, shared) = (users.join(", "), SecretName { addon: None, name });
        if secret != shared && secrets.all().any(|(stored, _)| stored == shared) {
            ui::warn(&format!("without its own {name}, {users} gets the shared one"));
        }
        let question = format!("{name} is used by {users}. Delete it?");
        ui::confirm(&question, consent, &Default::default())?;
    }
    if let Err(why) = user.store.remove_secret(secret)? {
        ui::warn(&format!("its value stays in the keyring, to be deleted there: {why}"));
    }
    audit::record(user, "secret_remove", &json!({ "name": name, "addon": secret.addon }));
    ui::say(&format!("Removed {name}."));
    DONE
}
