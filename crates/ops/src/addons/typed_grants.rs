//! Grants as a user names them, before their paths are checked.

use std::path::{Path, PathBuf};

use stockade_permissions::secret::SecretGrant;
use stockade_permissions::{Grants, listen};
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
    pub protect: Vec<PathBuf>,
    pub sockets: Vec<PathBuf>,
    /// Each is a port.
    pub listen: Vec<String>,
    /// Any address.
    pub network: bool,
    pub hosts: Vec<String>,
    pub variables: Vec<String>,
    /// Each is `NAME` or `NAME@HOST`.
    pub secrets: Vec<String>,
}

impl TypedGrants {
    /// The grants in stored form, for a command that has no others. No consent screen follows, so
    /// this warns of those that do less than they seem to.
    pub(crate) fn resolve(&self, ops: &Ops, rules: &Rules) -> Result<Grants, Error> {
        let grants = self.resolve_beside(ops, rules, &[])?;
        for note in stockade_launch::notes_on_grants(ops.user(), rules, &grants)? {
            ops.warn(&note);
        }
        Ok(grants)
    }

    /// The grants in stored form, for an addon that may already write `writable`. A path through a
    /// link that an addon could have planted is refused.
    pub(super) fn resolve_beside(
        &self,
        ops: &Ops,
        rules: &Rules,
        writable: &[String],
    ) -> Result<Grants, Error> {
        let others = self.without_paths()?;
        let Grants { read, write, sockets, .. } = stockade_launch::typed_grants(
            ops.user(),
            rules,
            &self.read,
            &self.write,
            &self.sockets,
        )?;
        let protect = self.protections(ops, &[writable, &write].concat())?;
        Ok(Grants { read, write, sockets, protect, ..others })
    }

    /// What a relative `--protect` means depends on all that the addon may write.
    pub(super) fn protections(&self, ops: &Ops, writable: &[String]) -> Result<Vec<String>, Error> {
        Ok(stockade_launch::typed_protections(ops.user(), &self.protect, writable)?)
    }

    /// The grants among `granted` that these name. A path may be gone by now, and may be stored in
    /// another spelling. Whatever matches nothing is returned as it was typed.
    pub(super) fn matching(&self, ops: &Ops, granted: &Grants) -> Result<Grants, Error> {
        let mut grants = self.without_paths()?;
        let stored = |typed: &[PathBuf], stored_paths: &[String]| -> Vec<String> {
            typed.iter().map(|path| as_stored(ops, path, stored_paths)).collect()
        };
        grants.read = stored(&self.read, &granted.read);
        grants.write = stored(&self.write, &granted.write);
        grants.protect = stored(&self.protect, &granted.protect);
        grants.sockets = stored(&self.sockets, &granted.sockets);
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
        let ports: Result<Vec<u16>, _> =
            self.listen.iter().map(|port| listen::parse_port(port)).collect();
        Ok(Grants {
            listen: ports.map_err(Error::BadArgument)?,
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
    let is_spelt_alike = |stored: &&String| typed == Path::new(&template::display(stored));
    let is_same_place = |stored: &&String| {
        let shown = template::display(stored);
        // A placeholder, or a relative protection, means more than one place.
        shown.starts_with(['/', '~']) && file::resolve(&user.expand_home(&shown)) == real
    };
    let by_spelling = stored_paths.iter().find(is_spelt_alike);
    match by_spelling.or_else(|| stored_paths.iter().find(is_same_place)) {
        Some(stored) => stored.clone(),
        None => typed.display().to_string(),
    }
}

/// A secret's name without a host means each grant of that secret.
fn bindings(named: &SecretGrant, granted: &[SecretGrant]) -> Vec<SecretGrant> {
    let same_name: Vec<_> = granted.iter().filter(|own| own.name == named.name).cloned().collect();
    if named.host.is_none() && !same_name.is_empty() { same_name } else { vec![named.clone()] }
}
