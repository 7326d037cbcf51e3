//! Finds an installed addon's next version, and the way back to its last.

use semver::VersionReq;
use stockade_launch::{Launch, UserContext};
use stockade_manifest::addon::loose_version;
use stockade_permissions::Grants;
use stockade_policy::rules::{Moment, Rules};
use stockade_policy::server::ServerEntry;
use stockade_store::{Additions, Receipt};
use stockade_types::template;

use crate::switch::{Switch, switch_to};
use crate::{Candidate, Context, Error, Request, Source, packages, staging};

/// `None` for a local program or an address, which has no versions.
fn source_of(server: &ServerEntry) -> Result<Option<Source>, Error> {
    match (server.source.as_deref(), &server.package) {
        // Whatever files the current folder happens to have.
        (Some(name), _) if stockade_types::check_name(name).is_ok() => {
            Ok(Some(Source::Registry(name.to_owned())))
        }
        (Some(source), _) => Source::parse(source).map(Some),
        (None, package) => Ok(package.as_ref().map(|package| Source::Package(package.at(None)))),
    }
}

/// The version that its source offers now, if that is newer.
pub fn newer_version(context: Context<'_>, server: &ServerEntry) -> Result<Option<String>, Error> {
    let offered = match source_of(server)? {
        None => return Ok(None),
        Some(Source::Package(package)) => {
            let permit = context.rules.permit_version_lookup(&server.name);
            let permit =
                permit.ok_or_else(|| Error::not_installed(&server.name, &context.rules.config))?;
            packages::newest(context, &permit, &package)?
        }
        Some(Source::Pack { name, .. }) => {
            context.packs.newest(context, &name, &VersionReq::STAR)?
        }
        Some(source) => source.load(context)?.manifest.addon.version,
    };
    let is_older = loose_version(&offered)
        .zip(loose_version(&server.version))
        .is_some_and(|(new, old)| new < old);
    Ok((!offered.is_empty() && offered != server.version && !is_older).then_some(offered))
}

/// What `server` would be if it were added again today, or at the version `to`, with all that the
/// user added to it. `None` if that is what is installed.
pub fn successor(
    context: Context<'_>,
    server: &ServerEntry,
    to: Option<&str>,
) -> Result<Option<Candidate>, Error> {
    let receipt = context.user.store.nearest_receipt(server)?;
    let mut request = Request {
        name: Some(server.name.to_string()),
        additions: receipt.as_ref().map(|receipt| receipt.additions.clone()).unwrap_or_default(),
        capabilities: None,
    };
    let source = match source_of(server)?.ok_or_else(|| Error::NoSource(server.name.to_string()))? {
        Source::Package(package) => {
            let Some(version) = to
                .map(str::to_owned)
                .map_or_else(|| newer_version(context, server), |to| Ok(Some(to)))?
            else {
                return Ok(None);
            };
            // It has no manifest, so the entry itself is all that the user chose.
            request = as_it_stands(server, receipt.as_ref());
            Source::Package(package.at(Some(&version)).to_string().parse()?)
        }
        Source::Pack { name, .. } => Source::Pack { name, version: to.map(str::to_owned) },
        Source::Official { name, .. } => Source::Official { name, version: to.map(str::to_owned) },
        other => other,
    };
    let mut candidate =
        Candidate::draft(context.user, source.load(context)?.fetched(context)?, request)?;
    if let Some(wanted) =
        to.filter(|to| candidate.origin.has_author() && *to != candidate.server.version)
    {
        return Err(Error::NoVersion { name: server.name.to_string(), wanted: wanted.to_owned() });
    }
    candidate.check_own_secrets(context.user)?;
    candidate.server.keep_settings_of(server);
    if server.capabilities.is_none() && !candidate.origin.has_author() {
        candidate.server.capabilities = None;
    }
    Ok((!is_installed(&candidate, server)).then_some(candidate))
}

/// The request that would make this entry again from its package or program alone.
pub(crate) fn as_it_stands(server: &ServerEntry, receipt: Option<&Receipt>) -> Request {
    let installed_as = receipt.and_then(|receipt| receipt.record.install.as_ref()?["bin"].as_str());
    let is_default =
        |bin: &&str| server.package.as_ref().is_some_and(|package| package.base_name() == *bin);
    let keys = server.transport.keys().stdio;
    let additions = Additions {
        env: keys.env.into_iter().collect(),
        args: keys.args.iter().map(|stored| template::display(stored)).collect(),
        bin: installed_as.filter(|bin| !is_default(bin)).map(str::to_owned),
        allow_sampling: server.allow_sampling,
        grants: Grants { secrets: server.secrets.clone(), ..Grants::default() },
        ..Additions::default()
    };
    Request {
        name: Some(server.name.to_string()),
        additions,
        capabilities: server.capabilities.clone(),
    }
}

/// Tells without a download. A dependency may have moved within its range, so it needs one.
fn is_installed(candidate: &Candidate, server: &ServerEntry) -> bool {
    let mut expected =
        ServerEntry { registry: server.registry.clone(), ..candidate.server.clone() };
    if candidate.bundle().is_some() {
        expected.transport.clone_from(&server.transport);
        expected.timeouts = server.timeouts;
    }
    if candidate.download.is_some() {
        if let (Some(expected), Some(installed)) =
            (expected.transport.command_mut(), server.transport.command())
        {
            expected.program.clone_from(&installed.program);
        }
        expected.interpreter.clone_from(&server.interpreter);
        expected.code.clone_from(&server.code);
        expected.version =
            Some(expected.version).filter(|own| !own.is_empty()).unwrap_or(server.version.clone());
    }
    candidate.dependencies().next().is_none() && expected == *server
}

/// The entry that the last update or rollback replaced.
pub struct Previous {
    pub server: ServerEntry,
    receipt: Receipt,
}

impl Previous {
    pub fn of(user: &UserContext, rules: &Rules, current: &ServerEntry) -> Result<Self, Error> {
        let replaced =
            user.store.nearest_receipt(current)?.and_then(|receipt| receipt.replaced_entry());
        let mut server = replaced.ok_or_else(|| Error::NoPrevious(current.name.to_string()))?;
        server.keep_settings_of(current);
        let mut receipts = user.store.receipts(&server.name)?;
        let exact = receipts.iter().position(|receipt| receipt.is_for(&server));
        let receipt = exact
            .or(receipts.len().checked_sub(1))
            .map(|at| receipts.swap_remove(at))
            .unwrap_or_default();
        rules.check_source(&server.version, &receipt.provenance)?;
        let launch = Launch::addon(user, rules, &server);
        launch.admit()?;
        rules.check_findings(&launch.preview()?.findings, Moment::Install)?;
        Ok(Self { server, receipt })
    }

    pub fn restore(self, user: &UserContext, current: &ServerEntry) -> Result<ServerEntry, Error> {
        let store = user.store.lock()?;
        switch_to(
            &store,
            Switch { server: &self.server, receipt: self.receipt, from: Some(current) },
        )?;
        staging::sweep(&store);
        Ok(self.server)
    }
}
