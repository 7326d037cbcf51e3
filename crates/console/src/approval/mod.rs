//! Decisions from another terminal or account, on a socket of their own.
//!
//! Each connection is three lines: the console's fresh challenge, a request that the approver
//! has signed over it, and a reply that the console has signed and sealed. Whoever sits between
//! them can therefore read no ticket, and can replay or change nothing.

mod key;

use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;
use stockade_diagnostics::{explain, text};
use stockade_policy::signing::{SigningKey, is_signed};
use stockade_store::Store;

pub use self::key::{Enrolment, LockedKey};
use crate::seal::{OneUseKey, Sealed, seal};
use crate::socket::{self, LARGEST_REPLY, LARGEST_REQUEST, PATIENCE};
use crate::state::Stage;
use crate::{Console, Error, Terms, Ticket, Verdict, random};

#[derive(Serialize, Deserialize)]
struct Hello {
    console_key: String,
    challenge: String,
}

#[derive(Serialize, Deserialize)]
struct Signed {
    key: String,
    body: String,
    signature: String,
}

/// With no decision, it asks for the next ticket.
#[derive(Serialize, Deserialize)]
struct Request {
    reply_key: String,
    decision: Option<Decision>,
}

#[derive(Serialize, Deserialize)]
struct Decision {
    plan_id: String,
    /// It covers the plan, the file's hash and the oracles' hashes.
    terms_sha256: String,
    /// The typed values, sealed to the ticket's key, or the reason for a refusal.
    verdict: Result<Sealed, String>,
}

type Reply = Result<Option<Ticket>, String>;

impl Hello {
    /// What a request's signature covers besides its body.
    fn request_context(&self) -> String {
        format!("stockade/approval-request/v1\n{}\n{}\n", self.console_key, self.challenge)
    }
}

fn reply_context(reply_key: &str) -> String {
    format!("stockade/approval-reply/v1\n{reply_key}\n")
}

impl Signed {
    fn new(key: &SigningKey, context: &str, body: &impl Serialize) -> Self {
        let body = json!(body).to_string();
        Self {
            key: key.public_key(),
            signature: key.sign([context, &body].concat().as_bytes()),
            body,
        }
    }

    fn open<T: DeserializeOwned>(&self, key: &str, context: &str) -> Option<T> {
        let is_genuine = is_signed([context, &self.body].concat().as_bytes(), &self.signature, key);
        is_genuine.then(|| serde_json::from_str(&self.body).ok())?
    }
}

/// No organisation's key can have this name.
pub fn console_key(store: &Store) -> Result<SigningKey, Error> {
    Ok(store.signing_key("_console")?)
}

/// The key that whoever listens beside this agents' socket claims to have.
pub fn claimed_console_key(agents_socket: &Path) -> Result<String, Error> {
    let connection = socket::connect(&socket::approvers_path(agents_socket))?;
    Ok(socket::receive::<Hello>(&connection, LARGEST_REQUEST, PATIENCE)?.console_key)
}

pub struct Approver {
    key: SigningKey,
    console_key: String,
    socket: PathBuf,
}

impl Approver {
    pub fn unlock(
        locked: &LockedKey,
        passphrase: &str,
        agents_socket: &Path,
    ) -> Result<Self, Error> {
        let console_key = locked.enrolment.console_key.clone();
        Ok(Self {
            key: locked.unlock(passphrase)?,
            console_key,
            socket: socket::approvers_path(agents_socket),
        })
    }

    pub fn next_ticket(&self) -> Result<Option<Ticket>, Error> {
        self.exchange(None)
    }

    pub fn decide(&self, terms: &Terms, verdict: Verdict) -> Result<(), Error> {
        let terms_sha256 = terms.sha256();
        let verdict = match verdict {
            Verdict::Approve(values) => Ok(seal(&values, &terms.one_use_key, &terms_sha256)?),
            Verdict::Deny(reason) => Err(reason),
        };
        self.exchange(Some(Decision { plan_id: terms.plan.id.clone(), terms_sha256, verdict }))
            .map(drop)
    }

    fn exchange(&self, decision: Option<Decision>) -> Result<Option<Ticket>, Error> {
        let (connection, own) = (socket::connect(&self.socket)?, OneUseKey::generate());
        let hello: Hello = socket::receive(&connection, LARGEST_REQUEST, PATIENCE)?;
        if hello.console_key != self.console_key {
            return Err(Error::WrongConsole);
        }
        let request = Request { reply_key: own.public(), decision };
        socket::send(&connection, &Signed::new(&self.key, &hello.request_context(), &request))?;
        let reply: Option<Signed> = socket::receive(&connection, LARGEST_REPLY, 6 * PATIENCE)?;
        let sealed = reply
            .ok_or(Error::Unauthenticated)?
            .open(&self.console_key, &reply_context(&request.reply_key));
        own.open::<Reply>(&sealed.ok_or(Error::WrongConsole)?, "")?.map_err(Error::Rejected)
    }
}

impl Console {
    /// A request that is not an enrolled approver's gets `null`.
    pub(crate) fn serve_approver(
        &self,
        own: &SigningKey,
        connection: &UnixStream,
    ) -> Result<(), Error> {
        let hello =
            Hello { console_key: own.public_key(), challenge: hex::encode(random::<16>()?) };
        socket::send(connection, &hello)?;
        let signed: Signed = socket::receive(connection, LARGEST_REQUEST, PATIENCE)?;
        let enrolled = self
            .user
            .store
            .approvers()
            .unwrap_or_default()
            .into_iter()
            .find(|(_, key)| *key == signed.key);
        let request = enrolled.and_then(|(name, key)| {
            Some((name, signed.open::<Request>(&key, &hello.request_context())?))
        });
        let Some((name, Request { reply_key, decision })) = request else {
            return Ok(socket::send(connection, &None::<Signed>)?);
        };
        let reply = match decision {
            None => self.next_ticket(),
            Some(decision) => {
                let by = json!({ "approver": name, "public_key": signed.key, "signature": signed.signature });
                self.open_verdict(&decision)
                    .and_then(|verdict| {
                        self.decide(&decision.plan_id, &decision.terms_sha256, verdict, by)
                    })
                    .map(|()| None)
            }
        };
        let reply: Reply = reply.map_err(|error| explain(&error));
        Ok(socket::send(
            connection,
            &Signed::new(own, &reply_context(&reply_key), &seal(&reply, &reply_key, "")?),
        )?)
    }

    fn open_verdict(&self, decision: &Decision) -> Result<Verdict, Error> {
        match (&decision.verdict, self.state().entry(&decision.plan_id).map(|entry| &entry.stage)) {
            (Err(reason), _) => Ok(Verdict::Deny(text::shorten(reason, 1024).into())),
            (Ok(values), Some(Stage::Shown(_, key))) => {
                key.open(values, &decision.terms_sha256).map(Verdict::Approve)
            }
            _ => Err(Error::NotPending),
        }
    }
}
