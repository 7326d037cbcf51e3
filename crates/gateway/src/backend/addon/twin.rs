//! A second process for an addon that speaks both eras, where clients of both share a gateway.
//!
//! A process keeps to the era that it was greeted in, and a server may offer less in one than in
//! the other. So the addon serves the era of the first client, and its *twin* serves the other.

use std::rc::Rc;

use stockade_mcp::revision::Era;

use super::launcher::Launcher;
use super::state::Addon;
use super::supervisor::supervise;

impl Addon {
    /// The era that the addon is to be addressed in, if it speaks that. `None` if either will do.
    pub(super) fn wanted_era(&self) -> Option<Era> {
        self.twins_era.or(self.shared.clients.era())
    }

    /// Whether the addon is known to speak the modern era, whichever it is addressed in.
    pub(super) fn speaks_modern(&self) -> bool {
        // A trial's twin has no saved offer to tell that.
        self.twins_era.is_some() && self.shared.is_trial()
            || self
                .served()
                .is_some_and(|served| served.era == Era::Modern || served.speaks_both_eras)
    }

    /// The addon that serves clients of this era: this one, or its twin.
    pub(crate) fn for_era(self: &Rc<Self>, era: Era, launcher: &Rc<dyn Launcher>) -> Rc<Self> {
        let needs_twin = self.wanted_era() != Some(era)
            && self.served().is_some_and(|served| served.era != era && served.speaks_both_eras);
        if needs_twin { self.twin(era, launcher) } else { Rc::clone(self) }
    }

    pub(crate) fn twin(&self, era: Era, launcher: &Rc<dyn Launcher>) -> Rc<Self> {
        let twin = self.twin.get_or_init(|| {
            let twin = Rc::new(self.copy_for(era));
            twin.set_pause(self.pause());
            tokio::task::spawn_local(supervise(Rc::clone(&twin), Rc::clone(launcher)));
            twin
        });
        Rc::clone(twin)
    }

    /// This addon, and its twin if it has one.
    pub(crate) fn with_twin(self: &Rc<Self>) -> impl Iterator<Item = &Rc<Self>> {
        std::iter::once(self).chain(self.twin.get())
    }

    /// Whether the subscriptions of a client of this era are this addon's, and not its twin's.
    pub(crate) fn serves_era(&self, era: Era) -> bool {
        match self.twin.get() {
            Some(twin) => twin.twins_era != Some(era),
            None => self.twins_era.is_none_or(|own| own == era),
        }
    }
}
