//! The approver's end of the socket.

use std::path::{Path, PathBuf};
use std::time::Duration;

use stockade_policy::signing::SigningKey;

use super::key::EncryptedKey;
use super::message::{Decision, Hello, REPLY_SEAL_CONTEXT, Reply, Request, SealedVerdict, Signed};
use crate::error::Error;
use crate::seal::{OneUseKey, Sealed, seal};
use crate::socket::{self, IO_TIMEOUT, MAX_REPLY_BYTES, MAX_REQUEST_BYTES};
use crate::ticket::{Terms, Ticket, Verdict};

/// The console may have to read and hash a large file before it replies.
const REPLY_TIMEOUT: Duration = Duration::from_secs(60);

/// The public key that the console at `agents_socket` claims to have. Nothing verifies the claim
/// until the enrolment is registered.
pub fn claimed_console_key(agents_socket: &Path) -> Result<String, Error> {
    let connection = socket::connect(&socket::approvers_path(agents_socket))?;
    let hello: Hello = socket::receive(&connection, MAX_REQUEST_BYTES, IO_TIMEOUT)?;
    Ok(hello.console_key)
}

/// An unlocked key, with which a person decides one console's plans.
pub struct Approver {
    key: SigningKey,
    console_key: String,
    socket: PathBuf,
}

impl Approver {
    pub fn unlock(
        key: &EncryptedKey,
        passphrase: &str,
        agents_socket: &Path,
    ) -> Result<Self, Error> {
        Ok(Self {
            key: key.decrypt(passphrase)?,
            console_key: key.enrolment.console_key.clone(),
            socket: socket::approvers_path(agents_socket),
        })
    }

    pub fn next_ticket(&self) -> Result<Option<Ticket>, Error> {
        self.request(None)
    }

    pub fn decide(&self, terms: &Terms, verdict: Verdict) -> Result<(), Error> {
        let terms_sha256 = terms.sha256();
        let verdict = match verdict {
            Verdict::Approve(values) => {
                let sealed = seal(&values, &terms.one_use_key, &terms_sha256.to_string())?;
                SealedVerdict::Approve(sealed)
            }
            Verdict::Deny(reason) => SealedVerdict::Deny(reason),
        };
        self.request(Some(Decision { plan_id: terms.plan.id.clone(), terms_sha256, verdict }))?;
        Ok(())
    }

    fn request(&self, decision: Option<Decision>) -> Result<Option<Ticket>, Error> {
        let connection = socket::connect(&self.socket)?;
        let hello: Hello = socket::receive(&connection, MAX_REQUEST_BYTES, IO_TIMEOUT)?;
        if hello.console_key != self.console_key {
            return Err(Error::WrongConsole);
        }
        let reply_key = OneUseKey::generate();
        let request = Request { reply_key: reply_key.public_key(), decision };
        socket::send(&connection, &Signed::new(&self.key, &hello.request_context(), &request))?;

        let signed: Option<Signed> = socket::receive(&connection, MAX_REPLY_BYTES, REPLY_TIMEOUT)?;
        let signed = signed.ok_or(Error::Unauthenticated)?;
        let sealed: Sealed = signed
            .verify(&self.console_key, &request.reply_context())
            .ok_or(Error::WrongConsole)?;
        match reply_key.open(&sealed, REPLY_SEAL_CONTEXT)? {
            Reply::Accepted(ticket) => Ok(ticket.map(|boxed| *boxed)),
            Reply::Rejected(message) => Err(Error::Rejected(message)),
        }
    }
}
