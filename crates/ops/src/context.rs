//! What every operation and query works with.

use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use stockade_launch::UserContext;
use stockade_policy::config::Config;
use stockade_policy::org::{Content, Signed};
use stockade_policy::rules::Rules;
use stockade_store::{Store, file};

use crate::error::Error;

/// How a front end hears what happens during an operation.
pub trait Reporter {
    /// A long step has begun, which ends the step before.
    fn step(&self, what: &str);

    fn end_step(&self);

    fn warn(&self, text: &str);

    /// One part of an operation has failed, and the other parts go on.
    fn failed(&self, error: &Error);

    /// Where a gateway's warnings go. A gateway cannot hold on to the reporter, so this is a plain
    /// function.
    fn gateway_warnings(&self) -> fn(&str);
}

/// One user's Stockade, as a front end holds it.
#[derive(Clone)]
pub struct Ops {
    user: UserContext,
    reporter: Rc<dyn Reporter>,
    interrupted: Arc<AtomicBool>,
}

impl Ops {
    /// For the user who runs this process.
    pub fn detect(reporter: Rc<dyn Reporter>) -> Result<Self, Error> {
        file::announce_waits_with(reporter.gateway_warnings());
        Ok(Self::new(UserContext::detect()?, reporter))
    }

    pub(crate) fn new(user: UserContext, reporter: Rc<dyn Reporter>) -> Self {
        Self { user, reporter, interrupted: Arc::default() }
    }

    /// The same front end, with other variables or in another folder.
    pub(crate) fn with_user(&self, user: UserContext) -> Self {
        Self { user, reporter: Rc::clone(&self.reporter), interrupted: self.interruption() }
    }

    /// The flag that a front end sets to have the work in progress stopped and undone.
    pub fn interruption(&self) -> Arc<AtomicBool> {
        Arc::clone(&self.interrupted)
    }

    pub fn check_interrupted(&self) -> Result<(), Error> {
        if self.interrupted.load(Ordering::Relaxed) { Err(Error::Interrupted) } else { Ok(()) }
    }

    /// Checks that the config, the policies and the revocations can all be read.
    pub fn check_rules(&self) -> Result<(), Error> {
        self.rules()?;
        Ok(())
    }

    /// A path as a user would write it.
    pub fn abbreviate(&self, path: &Path) -> String {
        self.user.abbreviate(path)
    }

    /// Entries may hold secrets, so front ends get them only through queries that mask them.
    pub(crate) fn rules(&self) -> Result<Rules, Error> {
        Ok(self.store().rules()?)
    }

    pub(crate) fn config(&self) -> Result<Config, Error> {
        Ok(self.store().config()?)
    }

    /// The rules as far as they can be read, for the operations that repair them.
    pub(crate) fn readable_rules(&self) -> Rules {
        let store = self.store();
        if let Ok(rules) = store.rules() {
            return rules;
        }
        let mut org_policies = store.system_policies().unwrap_or_default();
        // The signed policy counts even if its key is no longer trusted. Untrusting the key would
        // otherwise be a way past `forbid_yes`.
        if let Ok(Some(signed)) = file::parse_if_present(&store.org_policy_file(), Signed::parse)
            && let Content::OrgPolicy { policy, enforced: true, .. } = signed.content
        {
            org_policies.push(policy);
        }
        Rules { config: store.config().unwrap_or_default(), org_policies, ..Rules::default() }
    }

    pub(crate) fn user(&self) -> &UserContext {
        &self.user
    }

    pub(crate) fn store(&self) -> &Store {
        &self.user.store
    }

    pub(crate) fn reporter(&self) -> &dyn Reporter {
        &*self.reporter
    }

    pub(crate) fn warn(&self, text: &str) {
        self.reporter.warn(text);
    }

    /// Tells the reporter that no long step is running.
    pub fn end_step(&self) {
        self.reporter.end_step();
    }
}
