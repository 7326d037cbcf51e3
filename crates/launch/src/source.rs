//! Whether the rules allow an addon's source: its provenance, its address or its program's hash.

use std::path::Path;

use stockade_policy::evidence::Evidence;
use stockade_policy::provenance::Provenance;
use stockade_policy::rules::Rules;
use stockade_policy::server::ServerEntry;
use stockade_policy::source_checks::Installed;
use stockade_types::{SourceKind, Target};

use crate::Error;
use crate::in_house::{self, InHouseCode};
use crate::plan::{Plan, Subject};

/// Checks an addon that is to run. Returns its code if that is admitted by its hash.
pub(crate) fn check_launch(
    plan: &Plan<'_>,
    server: &ServerEntry,
) -> Result<Option<InHouseCode>, Error> {
    let rules = plan.rules;
    check_not_revoked(plan, server)?;
    let from = vouched_provenance(plan, server)?;
    let mut evidence = Evidence::None;
    let mut code = None;
    // The command of `stockade run` has no entry, and the user's own list is only about entries.
    let needs_evidence =
        plan.is_remote() || rules.launch_needs_hash(&server.version, from.as_ref());
    if needs_evidence && rules.config.entry(&server.name).is_some() {
        (evidence, code) = look_at(plan, server);
    }
    let installed =
        Installed { version: &server.version, from: from.as_ref(), evidence: &evidence };
    rules.check_installed_addon(installed)?;
    Ok(code)
}

/// Checks an addon that is to be installed from this source.
pub(crate) fn check_install(
    plan: &Plan<'_>,
    server: &ServerEntry,
    from: &Provenance,
) -> Result<(), Error> {
    let rules = plan.rules;
    check_not_revoked(plan, server)?;
    rules.check_contents_not_revoked(from)?;
    let from = beside_variables(plan, server, from.clone());
    if rules.check_source(&server.version, &from).is_ok() {
        return Ok(());
    }
    let (evidence, _) = look_at(plan, server);
    Ok(rules.check_source_with(&server.version, &from, &evidence)?)
}

/// Checks what an entry that was written or edited by hand would be, if it were added again.
pub(crate) fn check_added_again(plan: &Plan<'_>, server: &ServerEntry) -> Result<(), Error> {
    let receipt = plan.user.store.nearest_receipt(server)?.unwrap_or_default();
    check_install(plan, server, &receipt.provenance)
}

fn check_not_revoked(plan: &Plan<'_>, server: &ServerEntry) -> Result<(), Error> {
    plan.rules.check_addon_not_revoked(server)?;
    if plan.rules.revokes(SourceKind::Hash) {
        for hash in in_house::possible_hashes(plan, server) {
            plan.rules.check_not_revoked(&Target::of_hash(hash))?;
        }
    }
    Ok(())
}

/// Checks that nothing in the addon's install is revoked, and returns where the install is from.
/// `None` if the entry was written or edited by hand, or if no rule needs to know.
fn vouched_provenance(plan: &Plan<'_>, server: &ServerEntry) -> Result<Option<Provenance>, Error> {
    let rules = plan.rules;
    if !rules.restricts_launches() && rules.all_revocations().next().is_none() {
        return Ok(None);
    }
    let (from, is_unedited) = match plan.subject {
        Subject::Addon { trial: Some(from), .. } => (from.clone(), true),
        _ => match plan.user.store.nearest_receipt(server)? {
            Some(receipt) => (receipt.provenance.clone(), receipt.is_for(server)),
            None => return Ok(None),
        },
    };
    // An entry that was edited still holds the code that its install did, so revocations of that
    // code apply. But the receipt no longer vouches for what the entry runs.
    rules.check_contents_not_revoked(&from)?;
    Ok(is_unedited.then(|| beside_variables(plan, server, from)))
}

fn beside_variables(plan: &Plan<'_>, server: &ServerEntry, mut from: Provenance) -> Provenance {
    let could_lose = from.repository.is_some() || from.bundle.is_some();
    if could_lose && in_house::granted_code_loading_variable(plan.user, server).is_some() {
        from.disown_repository_and_bundle();
    }
    from
}

fn look_at(plan: &Plan<'_>, server: &ServerEntry) -> (Evidence, Option<InHouseCode>) {
    if let Some(endpoint) = server.transport.endpoint() {
        return (Evidence::of_endpoint(endpoint), None);
    }
    if !plan.is_downloaded {
        return (evidence_before_download(plan, server), None);
    }
    match in_house::find(plan, server) {
        Ok(Some(code)) => (Evidence::Program(Ok(code.hash)), Some(code)),
        Ok(None) => (Evidence::None, None),
        Err(doubt) => (Evidence::Program(Err(doubt)), None),
    }
}

/// An artifact is known by its pin, which its download has to match.
fn evidence_before_download(plan: &Plan<'_>, server: &ServerEntry) -> Evidence {
    let Some(command) = &plan.command else { return Evidence::None };
    let Some(pin) = command.pin else { return Evidence::None };
    let checked = in_house::check_no_launcher(Path::new(&command.program))
        .and_then(|()| in_house::check_variables(plan, server));
    Evidence::Program(checked.map(|()| pin))
}

/// Checks the addresses that only a running remote addon knows: its own with the references filled
/// in, and those that it is redirected to.
pub struct AddressCheck {
    rules: Rules,
    version: String,
    from: Option<Provenance>,
}

impl AddressCheck {
    /// `None` if the rules allow every address.
    pub(crate) fn of(plan: &Plan<'_>, server: &ServerEntry) -> Result<Option<Self>, Error> {
        let rules = plan.rules;
        if !rules.restricts_launches() && !rules.revokes(SourceKind::Address) {
            return Ok(None);
        }
        let from = vouched_provenance(plan, server)?;
        Ok(Some(Self { rules: rules.clone(), version: server.version.clone(), from }))
    }

    /// Gives no reason, since that would quote an address which may hold a secret.
    pub fn allows(&self, address: &str) -> bool {
        let evidence = Evidence::of_address(address);
        let installed =
            Installed { version: &self.version, from: self.from.as_ref(), evidence: &evidence };
        Target::of_address(address)
            .is_some_and(|target| self.rules.check_not_revoked(&target).is_ok())
            && self.rules.check_installed_addon(installed).is_ok()
    }
}
