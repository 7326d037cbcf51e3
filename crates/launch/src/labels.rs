//! Extensions' labels on this machine, with the logins that are stored here.

use serde::de::IgnoredAny;
use stockade_manifest::plugin::PluginManifest;
use stockade_policy::flow::{Circumstances, Labels};
use stockade_policy::rules::Rules;
use stockade_policy::server::ServerEntry;
use stockade_sandbox::Support;

use crate::UserContext;

impl UserContext {
    pub fn addon_labels(&self, rules: &Rules, server: &ServerEntry) -> Labels {
        let circumstances =
            Circumstances { can_confine: self.can_confine(), has_login: self.has_login(server) };
        rules.addon_labels(server, circumstances)
    }

    /// A plugin without tools has no labels, since hooks give the model no answer.
    pub fn plugin_labels(&self, rules: &Rules, plugin: &PluginManifest) -> Labels {
        if plugin.tools.is_empty() {
            return Labels::default();
        }
        rules.plugin_labels(plugin, self.can_confine())
    }

    /// A login that cannot be read counts as one.
    pub fn has_login(&self, server: &ServerEntry) -> bool {
        if !server.transport.is_remote() {
            return false;
        }
        match self.store.login::<IgnoredAny>(server) {
            Ok(login) => login.tokens.is_some() || login.keyring_id.is_some(),
            Err(_) => true,
        }
    }

    pub fn can_confine(&self) -> bool {
        Support::query(self.max_landlock_abi).missing().is_none()
    }
}
