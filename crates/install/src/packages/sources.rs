//! Where the settings lead an install, as consent shows it.

use stockade_types::package::Ecosystem;
use url::Url;

use super::runner_context::{Setter, Setting};
use super::userinfo::without_userinfo;
use crate::PackageError;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Sources {
    /// Those that are not the public one, starting with the one that the package is looked up in.
    pub registries: Vec<Registry>,
    /// Whether the public registry may supply the package itself.
    pub(super) may_be_public: bool,
    /// The package manager's own limit on how new a release may be.
    pub cooldown: Option<String>,
    /// What else the user should know, such as what local settings do with logins.
    pub notes: Vec<String>,
    /// A local setting that names a proxy, or a file of further settings.
    pub(super) local_influence: Option<Setter>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Registry {
    /// A URL without its login, or a folder of archives. Its path may still hold a key.
    pub address: String,
    /// The npm scope that it is for, if it is not for every package.
    pub scope: Option<String>,
    pub set_by: Setter,
}

impl Sources {
    pub(super) fn add(&mut self, ecosystem: Ecosystem, scope: Option<&str>, setting: &Setting) {
        let address = without_userinfo(&setting.value);
        let scope = scope.map(str::to_owned);
        let is_known = |known: &Registry| known.address == address && known.scope == scope;
        if !ecosystem.is_public_registry(&address) && !self.registries.iter().any(is_known) {
            self.registries.push(Registry { address, scope, set_by: setting.set_by.clone() });
        }
    }

    /// Adds the sources of the other ecosystem, for a repository that may turn out to be of either.
    pub(super) fn merge(&mut self, other: Self) {
        self.registries.extend(other.registries);
        self.notes.extend(other.notes);
        self.cooldown = self.cooldown.take().or(other.cooldown);
    }

    /// The first registry that the package is looked up in. `None` if that may be the public one.
    pub fn package_registry(&self) -> Option<&Registry> {
        self.registries.first().filter(|_| !self.may_be_public)
    }

    /// Whether a runner without these settings could fetch another package or a newer one.
    pub fn restricts(&self) -> bool {
        self.origins().next().is_some() || self.cooldown.is_some()
    }

    /// Whether every package comes from the registry at this address.
    pub(crate) fn is_only_registry(&self, address: &str) -> bool {
        let address = without_userinfo(address);
        let is_it =
            |only: &Registry| only.address.trim_end_matches('/') == address.trim_end_matches('/');
        !self.may_be_public && matches!(&self.registries[..], [only] if is_it(only))
    }

    /// Finds a local setting with which other code than the package's own could be installed.
    pub fn redirected_by(&self) -> Option<&Setter> {
        let setters = self.registries.iter().map(|registry| &registry.set_by);
        setters.chain(&self.local_influence).find(|setter| setter.is_local)
    }

    /// Returns the origin of the package's registry, unless that is the public one. The path is
    /// left out, since some registries put a key there.
    pub(super) fn private_registry(&self, ecosystem: Ecosystem) -> Option<String> {
        if ecosystem == Ecosystem::Npm && self.may_be_public {
            return None;
        }
        self.origins().next()
    }

    pub(super) fn origins(&self) -> impl Iterator<Item = String> {
        let urls = self.registries.iter().filter_map(|registry| Url::parse(&registry.address).ok());
        urls.filter(Url::has_host).map(|url| url.origin().ascii_serialization())
    }

    /// Refuses to replace a package from `previous` with the public one of the same name.
    pub(super) fn check_still_private(
        &self,
        ecosystem: Ecosystem,
        previous: &str,
    ) -> Result<(), PackageError> {
        // A Python index is asked for every package, while an npm registry may be for another scope.
        let is_still_asked =
            ecosystem == Ecosystem::Pypi && self.origins().any(|origin| origin == previous);
        if self.may_be_public && !is_still_asked {
            return Err(PackageError::NoLongerPrivate(previous.to_owned()));
        }
        Ok(())
    }

    /// Settings are read again for the download, when the secrets that they use have been stored.
    /// This checks that they still lead where the user was told.
    pub(super) fn check_shown(&self, shown: &Self, is_from_git: bool) -> Result<(), PackageError> {
        let is_shown = if is_from_git {
            self.registries.iter().all(|registry| shown.registries.contains(registry))
        } else {
            self.registries == shown.registries
        };
        if is_shown { Ok(()) } else { Err(PackageError::SettingsChanged) }
    }
}

/// Returns an address's host and port. A proxy's address, or npm's `//HOST/`, has no scheme.
pub(super) fn host_of(address: &str) -> String {
    let bare = without_userinfo(address);
    let rest = bare.split_once("//").map_or(&*bare, |(_, rest)| rest);
    rest.split('/').next().unwrap_or_default().trim_end_matches(":443").to_ascii_lowercase()
}
