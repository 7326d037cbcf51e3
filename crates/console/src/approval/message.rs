//! The messages on the approvers' socket.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;
use stockade_policy::signing::{SigningKey, is_signed};
use stockade_types::Sha256Hash;

use crate::seal::Sealed;
use crate::ticket::Ticket;

/// A reply is sealed to a key that opens nothing else, so the seal needs no context.
pub(super) const REPLY_SEAL_CONTEXT: &str = "";

/// The console's first line.
#[derive(Serialize, Deserialize)]
pub(super) struct Hello {
    pub(super) console_key: String,
    pub(super) challenge: String,
}

impl Hello {
    /// The text that the request's signature covers besides the request.
    pub(super) fn request_context(&self) -> String {
        format!("stockade/approval-request/v1\n{}\n{}\n", self.console_key, self.challenge)
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Request {
    /// The public key to seal the reply to.
    pub(super) reply_key: String,
    /// A request without a decision asks for the next ticket.
    pub(super) decision: Option<Decision>,
}

impl Request {
    /// The text that the reply's signature covers besides the reply.
    pub(super) fn reply_context(&self) -> String {
        format!("stockade/approval-reply/v1\n{}\n", self.reply_key)
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Decision {
    pub(super) plan_id: String,
    /// The hash of the terms, which cover the plan, the file's hash and the oracles' hashes.
    pub(super) terms_sha256: Sha256Hash,
    pub(super) verdict: SealedVerdict,
}

#[derive(Serialize, Deserialize)]
pub(super) enum SealedVerdict {
    /// The typed values, sealed to the terms' key with the terms' hash as the context.
    #[serde(rename = "Ok")]
    Approve(Sealed),
    /// The reason for declining.
    #[serde(rename = "Err")]
    Deny(String),
}

#[derive(Serialize, Deserialize)]
pub(super) enum Reply {
    /// The next ticket, if the request asked for a ticket and a plan is waiting.
    #[serde(rename = "Ok")]
    Accepted(Option<Box<Ticket>>),
    /// The message of the console's error.
    #[serde(rename = "Err")]
    Rejected(String),
}

/// A message in JSON, with its sender's signature.
#[derive(Serialize, Deserialize)]
pub(super) struct Signed {
    /// The public key that the sender claims to have.
    #[serde(rename = "key")]
    pub(super) public_key: String,
    body: String,
    pub(super) signature: String,
}

impl Signed {
    pub(super) fn new(key: &SigningKey, context: &str, body: &impl Serialize) -> Self {
        let body = json!(body).to_string();
        let signature = key.sign([context, &body].concat().as_bytes());
        Self { public_key: key.public_key(), body, signature }
    }

    /// Returns the message, if `public_key` signed the message together with `context`.
    pub(super) fn verify<T: DeserializeOwned>(&self, public_key: &str, context: &str) -> Option<T> {
        if !is_signed([context, &self.body].concat().as_bytes(), &self.signature, public_key) {
            return None;
        }
        serde_json::from_str(&self.body).ok()
    }
}
