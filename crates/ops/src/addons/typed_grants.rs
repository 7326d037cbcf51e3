//! Grants as a user names them, before their paths are checked.

use std::path::{Path, PathBuf};

use stockade_permissions::Grants;
use stockade_permissions::secret::SecretGrant;
use stockade_policy::rules::Rules;
use stockade_policy::server::ServerEntry;
use stockade_store::file;
use stockade_types::hosts::HostRule;
use stockade_types::{check_variable, template};

use crate::context::Ops;
use crate::error::Error;

#[derive(Debug, Clone, Default)]
pub struct TypedGrants {
    pub read: Vec<PathBuf>,
    pub write: Vec<PathBuf>,
    /// Any address.
    pub network: bool,
    pub hosts: Vec<String>,
    pub variables: Vec<String>,
    /// Each is `NAME` or `NAME@HOST`.
    pub secrets: Vec<String>,
}

impl TypedGrants {
    /// The grants in stored form. A path through a link that an addon could have planted is
    /// refused.
    pub(crate) fn resolve(&self, ops: &Ops, rules: &Rules) -> Result<Grants, Error> {
        let others = self.without_paths()?;
        let Grants { read, write, .. } =
            stockade_launch::typed_grants(ops.user(), rules, &self.read, &self.write)?;
        Ok(Grants { read, write, ..others })
    }

    /// The grants among `granted` that these name. A path may be gone by now, and may be stored in
    /// another spelling. Whatever matches nothing is returned as it was typed.
    pub(super) fn matching(&self, ops: &Ops, granted: &Grants) -> Result<Grants, Error> {
        let mut grants = self.without_paths()?;
        grants.read = self.read.iter().map(|path| as_stored(ops, path, &granted.read)).collect();
        grants.write = self.write.iter().map(|path| as_stored(ops, path, &granted.write)).collect();
        grants.secrets =
            grants.secrets.iter().flat_map(|named| bindings(named, &granted.secrets)).collect();
        Ok(grants)
    }

    /// Grants only add, so naming a host does not narrow an addon that may reach any address.
    pub(super) fn warn_of_ineffective_hosts(&self, ops: &Ops, server: &ServerEntry) {
        if !self.hosts.is_empty() && server.grants().network {
            ops.warn(&format!(
                "--allow-host changes nothing while it may reach any address; \
                 `stockade addon disallow {} --allow-net` takes that away first",
                server.name
            ));
        }
    }

    fn without_paths(&self) -> Result<Grants, Error> {
        for name in &self.variables {
            check_variable(name).map_err(Error::BadArgument)?;
        }
        let hosts: Result<Vec<HostRule>, _> = self.hosts.iter().map(|host| host.parse()).collect();
        let secrets: Result<Vec<SecretGrant>, _> =
            self.secrets.iter().map(|secret| secret.parse()).collect();
        Ok(Grants {
            network: self.network,
            hosts: hosts.map_err(Error::BadArgument)?,
            env: self.variables.clone(),
            secrets: secrets.map_err(Error::BadArgument)?,
            ..Grants::default()
        })
    }
}

fn as_stored(ops: &Ops, typed: &Path, stored_paths: &[String]) -> String {
    let user = ops.user();
    let real = file::resolve(&user.directory.join(user.expand_home(typed)));
    for stored in stored_paths {
        let shown = template::display(stored);
        let is_placeholder = shown.starts_with('{');
        if typed == Path::new(&shown)
            || !is_placeholder && file::resolve(&user.expand_home(&shown)) == real
        {
            return stored.clone();
        }
    }
    typed.display().to_string()
}

/// A secret's name without a host means each grant of that secret.
fn bindings(named: &SecretGrant, granted: &[SecretGrant]) -> Vec<SecretGrant> {
    let same_name: Vec<_> = granted.iter().filter(|own| own.name == named.name).cloned().collect();
    if named.host.is_none() && !same_name.is_empty() { same_name } else { vec![named.clone()] }
}
