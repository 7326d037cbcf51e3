//! Who may approve a console's plans, and the keys that they approve with.

use stockade_console::approval::{EncryptedKey, Enrolment, claimed_console_key, console_key};
use stockade_console::socket_path;
use stockade_launch::Account;
use stockade_store::audit::ChangeEvent;
use stockade_types::{check_name, slug};
use zeroize::Zeroizing;

use crate::commit::commit_unasked;
use crate::context::Ops;
use crate::error::Error;
use crate::plan::{Committing, Consent, Done, Plan};

const MIN_PASSPHRASE_LENGTH: usize = 8;

pub fn default_approver_name() -> String {
    Account::current().map_or_else(|| "approver".to_owned(), |account| slug(&account.name))
}

/// Adds, replaces or removes one approver of this account's console.
pub struct SetApprover {
    name: String,
    /// `None` removes the approver.
    public_key: Option<String>,
    consent: Consent,
}

impl SetApprover {
    /// Accepts the enrolment that another account made.
    pub fn register(ops: &Ops, name: &str, enrolment: &str) -> Result<Self, Error> {
        ops.check_rules()?;
        check_name(name)?;
        let enrolment = Enrolment::parse(enrolment)?;
        if enrolment.console_key != console_key(ops.store())?.public_key() {
            return Err(stockade_console::Error::WrongEnrolment.into());
        }
        let consent = Consent::Widening(format!("Let {name} approve plans?"));
        Ok(Self { name: name.to_owned(), public_key: Some(enrolment.public_key), consent })
    }

    pub fn remove(ops: &Ops, name: &str) -> Result<Self, Error> {
        ops.check_rules()?;
        check_name(name)?;
        Ok(Self { name: name.to_owned(), public_key: None, consent: Consent::NotNeeded })
    }
}

impl Plan for SetApprover {
    type Outcome = ();

    fn consent(&self) -> Consent {
        self.consent.clone()
    }

    fn perform(self, ops: &Ops, _: Committing) -> Result<Done<()>, Error> {
        let Self { name, public_key, .. } = self;
        let store = ops.store().lock()?;
        let mut approvers = store.approvers()?;
        if let Some(public_key) = &public_key {
            approvers.insert(name.clone(), public_key.clone());
        } else if approvers.remove(&name).is_none() {
            return Err(Error::NoApprover(name));
        }
        store.save_approvers(approvers)?;
        Ok(Done::logged((), [ChangeEvent::ApproverChanged { approver: name, public_key }]))
    }
}

pub struct Passphrase(Zeroizing<String>);

impl Passphrase {
    pub fn new(text: Zeroizing<String>) -> Result<Self, Error> {
        if text.chars().count() < MIN_PASSPHRASE_LENGTH {
            return Err(Error::PassphraseTooShort { min_length: MIN_PASSPHRASE_LENGTH });
        }
        Ok(Self(text))
    }

    pub fn matches(&self, repeated: &str) -> bool {
        *self.0 == repeated
    }
}

/// Makes this account's approval key.
pub struct CreateKey {
    key: ApprovedKey,
    replaces_a_key: bool,
}

impl CreateKey {
    pub fn plan(ops: &Ops, name: &str) -> Result<Self, Error> {
        let settings = ops.rules()?.config.console;
        check_name(name)?;
        let owns_console = !settings.sources.is_empty();
        let console_key = if owns_console {
            console_key(ops.store())?.public_key()
        } else {
            claimed_console_key(&socket_path(ops.user(), &settings))?
        };
        let key = ApprovedKey { name: name.to_owned(), console_key, owns_console };
        Ok(Self { key, replaces_a_key: EncryptedKey::path(ops.store()).exists() })
    }
}

impl Plan for CreateKey {
    /// The passphrase is asked for only after consent, so saving the key is a step of its own.
    type Outcome = ApprovedKey;

    fn consent(&self) -> Consent {
        if self.replaces_a_key {
            Consent::Widening("This account has a key already. Replace it?".to_owned())
        } else {
            Consent::NotNeeded
        }
    }

    fn perform(self, _: &Ops, _: Committing) -> Result<Done<ApprovedKey>, Error> {
        Ok(Done::unlogged(self.key))
    }
}

pub struct ApprovedKey {
    name: String,
    console_key: String,
    owns_console: bool,
}

pub enum KeyCreated {
    /// The console is this account's, and now accepts the key.
    Registered,
    /// The console's account has yet to register this enrolment.
    ToRegister(String),
}

impl ApprovedKey {
    /// A front end must take the passphrase from a person. On the console's own account, typing it
    /// is all the consent that becoming an approver takes.
    pub fn save(self, ops: &Ops, passphrase: &Passphrase) -> Result<KeyCreated, Error> {
        let key = EncryptedKey::generate(&passphrase.0, self.console_key)?;
        key.save(ops.store())?;
        if !self.owns_console {
            return Ok(KeyCreated::ToRegister(key.enrolment.to_string()));
        }
        let public_key = Some(key.enrolment.public_key);
        commit_unasked(
            ops,
            SetApprover { name: self.name, public_key, consent: Consent::NotNeeded },
        )?;
        Ok(KeyCreated::Registered)
    }
}
