//! Gives a running process new roots: when its client's have changed, or when the next call is
//! another client's.
//!
//! Where the process cannot be left to ask by itself, the gateway asks the client first, and tells
//! the process of a change only if there is one.

use std::rc::Rc;
use std::time::Duration;

use stockade_mcp::reply::Reply;
use stockade_mcp::revision::Era;
use tokio::time::Instant;

use super::{ANSWER_WAIT, Hold, METHOD, REACTION_WAIT, roots_in};
use crate::backend::addon::channel::Channel;
use crate::backend::addon::state::Addon;
use crate::call::masks;
use crate::client::{Caller, Profile};
use crate::clock::timeout;

/// A modern client has no way to say that its roots have changed, so it is asked again this often.
const RECHECK_INTERVAL: Duration = Duration::from_secs(10);

impl Addon {
    /// Takes a client's word that its roots have changed.
    pub(crate) fn announce_roots_changed(&self) {
        let clients = &self.shared.clients;
        let Some(link) = self.link().filter(|link| link.era == Era::Legacy) else { return };
        if clients.is_sole_modern() {
            link.channel.roots.is_outdated.set(true);
        } else if clients.sole().is_some() || clients.only_session().is_some() {
            notify_process(&link.channel);
        } else {
            // One of several sessions gives its roots only when it makes a call.
            link.channel.roots.session.set(None);
        }
    }

    /// The result that puts the addon's waiting questions to a modern client, if there are any.
    pub(crate) fn questions_for(self: &Rc<Self>, client: &Profile) -> Option<String> {
        let waiting = &self.shared.clients.waiting_questions;
        if let Some(link) = self.link()
            && self.is_modern_client_due(&link.channel, client)
        {
            let roots = &link.channel.roots;
            roots.asked_at.set(Some(Instant::now()));
            roots.is_outdated.set(false);
            roots.session.set(None);
            self.pass_on_if_changed(&link.channel, None, waiting.ask(self.name(), METHOD, "{}"));
        }
        waiting.put_to(client, self.name())
    }

    fn is_modern_client_due(&self, channel: &Channel, client: &Profile) -> bool {
        let roots = &channel.roots;
        let Some(asked_at) = roots.asked_at.get() else { return false };
        if !client.can_answer(METHOD, "{}") {
            return false;
        }
        let is_old = asked_at.elapsed() >= RECHECK_INTERVAL;
        if self.shared.clients.is_sole_modern() {
            let may_change =
                client.capabilities["roots"]["listChanged"] == true || !roots.were_given();
            return roots.is_outdated.get() || may_change && is_old;
        }
        // Over HTTP, nothing tells whether two modern requests are one client's.
        self.can_change_roots(channel)
            && (roots.is_outdated.get() || is_old || roots.session.get().is_some())
    }

    /// Holds calls back and asks a legacy session, if the process has another client's roots.
    pub(in crate::backend::addon) fn switch_roots_to(
        self: &Rc<Self>,
        channel: &Rc<Channel>,
        caller: &Rc<Caller>,
    ) {
        let session = Some(caller.client.id);
        let is_due = self.can_change_roots(channel)
            && self.shared.clients.sole().is_none()
            && channel.roots.session.get() != session
            && caller.clients_era() == Era::Legacy
            && !caller.is_stand_in
            && caller.profile().can_answer(METHOD, "{}");
        if is_due {
            channel.roots.session.set(session);
            let caller = Rc::clone(caller);
            let asking = async move { caller.ask(METHOD, "{}").await };
            self.pass_on_if_changed(channel, Hold::unless_busy(self, channel), asking);
        }
    }

    /// Roots stay as they are while another client's call is using them, or is about to.
    fn can_change_roots(&self, channel: &Channel) -> bool {
        let roots = &channel.roots;
        roots.are_kept.get() && !roots.hold_calls() && !self.calls.borrow().has_sent()
    }

    /// Has a task wait for a client's roots, and have the process ask for them if they are new.
    fn pass_on_if_changed(
        self: &Rc<Self>,
        channel: &Rc<Channel>,
        hold: Option<Hold>,
        asking: impl Future<Output = Reply<'static>> + 'static,
    ) {
        let (addon, channel) = (Rc::clone(self), Rc::clone(channel));
        tokio::task::spawn_local(async move {
            let roots = &channel.roots;
            let Ok(reply) = timeout(ANSWER_WAIT, asking).await else { return };
            let reply = masks::checked_answer(&addon.shared, reply);
            let Reply::Result(result) = &reply else { return };
            if roots_in(result) == *roots.given.borrow() {
                return;
            }
            let _hold = hold.or_else(|| Hold::unless_busy(&addon, &channel));
            roots.new_answer.replace(Some(reply));
            notify_process(&channel);
            if timeout(REACTION_WAIT, roots.process_asked.notified()).await.is_err() {
                // The process takes no new roots, so later calls need not wait for it to.
                roots.are_kept.set(false);
                roots.new_answer.take();
            }
        });
    }
}

fn notify_process(channel: &Channel) {
    channel.roots.has_asked.set(false);
    channel.notify("notifications/roots/list_changed");
}
