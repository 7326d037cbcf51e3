//! The console's end of the approvers' socket.

use std::os::unix::net::UnixStream;

use stockade_diagnostics::{explain, text};
use stockade_policy::signing::SigningKey;
use stockade_store::audit::console::Decider;

use super::message::{Decision, Hello, REPLY_SEAL_CONTEXT, Reply, Request, SealedVerdict, Signed};
use crate::error::Error;
use crate::seal::seal;
use crate::shared::Shared;
use crate::socket::{self, IO_TIMEOUT, MAX_REQUEST_BYTES};
use crate::state::Stage;
use crate::ticket::{Ticket, Verdict};
use crate::{decision, random};

const MAX_REASON_LENGTH: usize = 1024;

/// Serves one connection. A request that no enrolled approver has signed gets the reply `null`.
pub(crate) fn serve(
    shared: &Shared,
    console_key: &SigningKey,
    connection: &UnixStream,
) -> Result<(), Error> {
    let challenge = hex::encode(random::bytes::<16>()?);
    let hello = Hello { console_key: console_key.public_key(), challenge };
    socket::send(connection, &hello)?;

    let signed = socket::receive(connection, MAX_REQUEST_BYTES, IO_TIMEOUT)?;
    let Some((decider, request)) = authenticate(shared, &hello, signed) else {
        return Ok(socket::send(connection, &None::<Signed>)?);
    };
    let reply = match handle_request(shared, &decider, &request) {
        Ok(ticket) => Reply::Accepted(ticket.map(Box::new)),
        Err(error) => Reply::Rejected(explain(&error)),
    };
    let sealed = seal(&reply, &request.reply_key, REPLY_SEAL_CONTEXT)?;
    Ok(socket::send(connection, &Signed::new(console_key, &request.reply_context(), &sealed))?)
}

/// Returns the approver and the request, if an enrolled approver signed the request for this
/// connection. If the list of approvers cannot be read, nobody is enrolled.
fn authenticate(shared: &Shared, hello: &Hello, signed: Signed) -> Option<(Decider, Request)> {
    let approvers = shared.user.store.approvers().ok()?;
    let (approver, public_key) =
        approvers.into_iter().find(|(_, key)| *key == signed.public_key)?;
    let request = signed.verify(&public_key, &hello.request_context())?;
    Some((Decider::Enrolled { approver, public_key, signature: signed.signature }, request))
}

fn handle_request(
    shared: &Shared,
    decider: &Decider,
    request: &Request,
) -> Result<Option<Ticket>, Error> {
    let Some(decision) = &request.decision else {
        return decision::next_ticket(shared);
    };
    let verdict = open_verdict(shared, decision)?;
    decision::decide(shared, decider, &decision.plan_id, decision.terms_sha256, verdict)?;
    Ok(None)
}

fn open_verdict(shared: &Shared, decision: &Decision) -> Result<Verdict, Error> {
    let sealed_values = match &decision.verdict {
        SealedVerdict::Approve(sealed_values) => sealed_values,
        SealedVerdict::Deny(reason) => {
            return Ok(Verdict::Deny(text::shorten(reason, MAX_REASON_LENGTH).into()));
        }
    };
    let mut state = shared.state();
    let stage = state.plan(&decision.plan_id).map(|record| &record.stage);
    let Some(Stage::Shown { key, .. }) = stage else {
        return Err(Error::NotPending);
    };
    Ok(Verdict::Approve(key.open(sealed_values, &decision.terms_sha256.to_string())?))
}
