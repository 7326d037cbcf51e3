//! Prints an import's progress, and offers the logins that it needs.

use stockade_ops::addons::{Guide, Installed};
use stockade_ops::clients::FileEdit;
use stockade_ops::clients::import::{Login, Observer};
use stockade_ops::{Error, Ops, Prompter};

use crate::args::{Consent, addon};
use crate::commands::addon::{TerminalGuide, log_in};
use crate::screens;
use crate::ui::{self, TerminalPrompter};

pub(super) struct TerminalObserver<'a> {
    pub(super) ops: &'a Ops,
    /// False for a script, which cannot use a browser.
    pub(super) offers_login: bool,
    pub(super) guide: TerminalGuide<'a>,
}

impl Observer for TerminalObserver<'_> {
    fn guide(&self) -> &dyn Guide {
        &self.guide
    }

    fn installed(&self, installed: &Installed) {
        screens::warn_after_install(self.ops, installed);
    }

    fn prompt_for_login(&self, ops: &Ops, addon: &str) -> Result<Login, Error> {
        let prompter = TerminalPrompter::new(ops, Consent::default());
        let question = format!("{addon} wants a login. Log in now?");
        if !self.offers_login || prompter.confirm(&question) != Ok(true) {
            return Ok(Login::Skipped);
        }
        log_in(ops, addon::Login { name: addon.to_owned(), ..addon::Login::default() })?;
        Ok(Login::Done)
    }

    fn file_updated(&self, edit: &FileEdit) {
        ui::status(&format!("Updated {}.", self.ops.abbreviate(edit.config.path())));
        screens::print_edit_notes(self.ops, edit);
    }
}
