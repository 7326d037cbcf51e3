//! What a request's answer will add to its session's state.

use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use stockade_json::Object;
use stockade_mcp::message::Request;
use stockade_mcp::translate;
use stockade_policy::flow::{FlowMode, Label};
use stockade_policy::rules::Rules;
use stockade_redact::Redactor;
use stockade_store::ToolId;
use stockade_store::sessions::FlowLine;

use super::labels::Callee;
use super::places::{LazyPlaces, Places, names_local_address};
use super::source::{Kind, Source};
use crate::session::Session;
use crate::shared::Shared;

/// An answer that is private, untrusted or both.
#[derive(Clone)]
pub(crate) struct Answer {
    tool: Arc<ToolId>,
    is_private: bool,
    is_untrusted: bool,
    /// Whether it is private because of the address that the request named.
    is_at_local_address: bool,
    /// `None` if the request named nothing.
    places: Option<Rc<Places>>,
}

impl Answer {
    /// `None` if the answer is neither private nor untrusted. An addon's question outside any call
    /// has no request.
    pub(crate) fn of(
        shared: &Shared,
        rules: &Rules,
        callee: &Callee<'_>,
        request: Option<(&Request<'_>, &LazyPlaces)>,
    ) -> Option<Self> {
        let labels = callee.labels(shared, rules);
        let mode = rules.flow_mode();
        let is_at_local_address = labels.is_private_at_local_addresses
            && request.is_some_and(|(request, _)| names_local_address(request, mode));
        let is_private = labels.always.has(Label::Private)
            || is_at_local_address
            || labels.is_private_with_login
                && callee.entry().is_some_and(|entry| shared.user.has_login(entry));
        let is_untrusted = labels.always.has(Label::Untrusted);
        if !is_private && !is_untrusted || shared.is_trial() {
            return None;
        }
        // While the rule is off, the state has nothing of any request's arguments.
        let examined = request.filter(|_| mode != FlowMode::Off);
        let places = examined.and_then(|(request, places)| places.get(request, mode)).cloned();
        let tool = Arc::clone(&callee.definition().id);
        Some(Self { tool, is_private, is_untrusted, is_at_local_address, places })
    }

    /// For a request that has failed. Its answer counts, but the story must not say that its file was
    /// read.
    pub(crate) fn without_path(&self) -> Self {
        let mut places = self.places.as_deref().cloned().filter(|places| places.address.is_some());
        if let Some(places) = &mut places {
            places.path = None;
        }
        Self { places: places.map(Rc::new), ..self.clone() }
    }

    /// Call this before the client gets anything of the answer. `redactor` is the addon's own.
    pub(crate) fn note(&self, shared: &Shared, session: &Session, redactor: Option<&Redactor>) {
        if self.is_at_local_address && self.is_untrusted {
            return session.flow.write(shared, session, FlowLine::Local, self, redactor);
        }
        if self.is_private {
            session.flow.write(shared, session, FlowLine::Private, self, redactor);
        }
        if self.is_untrusted {
            session.flow.write(shared, session, FlowLine::Untrusted, self, redactor);
        }
    }

    /// Whether that line of the state should go on naming `earlier`. A browser's click names no page,
    /// and must not make the story forget the page that it is on.
    pub(super) fn adds_nothing_to(&self, earlier: &Self, line: FlowLine) -> bool {
        match (self.place(line), earlier.place(line)) {
            (None, Some(_)) => self.tool.owner() == earlier.tool.owner(),
            (place, earlier_place) => self.tool == earlier.tool && place == earlier_place,
        }
    }

    pub(super) fn says_more_than(&self, other: &Self, line: FlowLine) -> bool {
        self.place(line).is_some() && other.place(line).is_none()
    }

    /// Only the addon's own redactor knows the secrets that it got from a keyring.
    pub(super) fn to_line(
        &self,
        shared: &Shared,
        line: FlowLine,
        own: Option<&Redactor>,
    ) -> String {
        let Some((kind, place)) = self.place(line) else {
            return Source::line(&self.tool, Kind::Other, "");
        };
        let place = own.map_or(place.into(), |own| own.text(place));
        let masked = shared.redactor().text(&place);
        match kind {
            Kind::File => {
                Source::line(&self.tool, kind, &shared.user.abbreviate(Path::new(&*masked)))
            }
            Kind::Page | Kind::Other => Source::line(&self.tool, kind, &masked),
        }
    }

    /// Of an answer that is both, the path is what is private and the address what is untrusted.
    fn place(&self, line: FlowLine) -> Option<(Kind, &str)> {
        let places = self.places.as_ref()?;
        let path = places.path.as_deref().map(|path| (Kind::File, path));
        let address = places.address.as_ref().map(|address| {
            let kind = if address.host().is_some() { Kind::Page } else { Kind::Other };
            (kind, address.text.as_str())
        });
        let is_both = self.is_private && self.is_untrusted;
        match line {
            FlowLine::Private if is_both => path,
            FlowLine::Private => path.or(address),
            FlowLine::Untrusted if is_both => address,
            FlowLine::Untrusted | FlowLine::Local => address.or(path),
        }
    }
}

/// Whether a result asks for the client's roots and nothing else. No person or model sees that.
pub(crate) fn asks_only_for_roots(result: &str) -> bool {
    let result = Object::parse(result).unwrap_or_default();
    let questions = result.object("inputRequests");
    let is_for_roots = |(_, question)| {
        Object::parse(question)
            .is_ok_and(|one| one.string("method").as_deref() == Some("roots/list"))
    };
    let has_content = result.get("content").or(result.get("contents")).is_some();
    translate::requires_input(&result)
        && !has_content
        && !questions.is_empty()
        && questions.members().all(is_for_roots)
}
