//! `stockade addon revoke`, `unrevoke` and `revocations`

use serde_json::{Value, json};
use stockade_document::Problem;
use stockade_launch::{Launch, UserContext};
use stockade_policy::revocation::{DEFAULT_REASON, Revocation};
use stockade_policy::server::ServerEntry;
use stockade_types::Target;

use crate::args::addon::Revoked;
use crate::args::{Consent, Format};
use crate::failure::{DONE, Failure, Outcome};
use crate::ui::{self, Stream, Table};
use crate::{audit, consent};

impl Revoked {
    fn target(&self) -> Result<Target, Problem> {
        self.name.parse::<Target>()?.at(self.version.clone())
    }
}

pub(super) fn revoke(user: &UserContext, named: &Revoked, reason: Option<String>) -> Outcome {
    let (target, reason) = (named.target()?, reason.unwrap_or_else(|| DEFAULT_REASON.to_owned()));
    let store = user.store.lock()?;
    let mut revocations = store.revocations()?;
    revocations.add(Revocation { target: target.clone(), reason: reason.clone() });
    store.save_revocations(&revocations)?;
    drop(store);
    audit::record(user, "revoke", &json!({ "addon": target.name, "version": target.version }));

    // What this one revocation stops, which shows a mistyped name at once.
    let mut alone = stockade_policy::rules::Rules::default();
    alone.revocations.add(Revocation { target: target.clone(), reason });
    let config = user.store.config().unwrap_or_default();
    let is_stopped = |server: &&ServerEntry| Launch::addon(user, &alone, server).admit().is_err();
    let mut stopped: Vec<_> =
        config.servers().filter(is_stopped).map(|server| server.name.to_string()).collect();
    let plugins =
        user.store.plugins().unwrap_or_default().into_iter().filter_map(|found| found.plugin.ok());
    let plugins = plugins.map(|plugin| plugin.manifest);
    stopped.extend(
        plugins
            .filter(|plugin| alone.check_plugin_not_revoked(plugin).is_err())
            .map(|plugin| plugin.name.to_string()),
    );
    let oracles =
        crate::locked::catalog(user).list().unwrap_or_default().into_iter().map(|(one, _)| one);
    stopped.extend(
        oracles
            .filter(|one| alone.check_oracle(one, true).is_err())
            .map(|one| one.name.to_string()),
    );
    ui::say(&match stopped.is_empty() {
        true => format!("Revoked {target}. Nothing installed matches it."),
        false => format!("Revoked {target}. This stops {}.", stopped.join(", ")),
    });
    DONE
}

pub(super) fn unrevoke(user: &UserContext, named: &Revoked, consent: Consent) -> Outcome {
    let (target, rules) = (named.target()?, user.store.rules()?);
    let by_org = rules
        .all_revocations()
        .find_map(|(org, r)| org.filter(|_| target.covers(&r.target) || r.target.covers(&target)));
    if rules.revocations.clone().lift(&target) == 0 {
        return Err(match by_org {
            Some(org) => Failure::new(
                format!("{org} revoked {target}"),
                "only a newer feed of theirs lifts that",
            ),
            None => Failure::new(
                format!("{target} has no revocation of its own"),
                "`stockade addon revocations` lists them",
            ),
        });
    }
    consent::confirm_widening(&rules, &format!("Let {target} run again?"), consent)?;
    let store = user.store.lock()?;
    let mut revocations = store.revocations()?;
    revocations.lift(&target);
    store.save_revocations(&revocations)?;
    drop(store);
    audit::record(user, "unrevoke", &json!({ "addon": target.name, "version": target.version }));
    ui::say(&format!("Lifted the revocation of {target}."));
    by_org.inspect(|org| ui::warn(&format!("{org} has revoked it too")));
    DONE
}

pub(super) fn list(user: &UserContext, format: Format) -> Outcome {
    let rules = user.store.rules()?;
    let mut table = Table::with_header(&["NAME", "VERSION", "BY", "REASON"]);
    let mut rows = Vec::new();
    for (org, Revocation { target, reason }) in rules.all_revocations() {
        rows.push(
            json!({ "name": target.name, "version": target.version, "org": org, "reason": reason }),
        );
        let (version, by) =
            (target.version.as_deref().unwrap_or("all"), org.map_or("you", String::as_str));
        table.row([target.name.as_str(), version, by, reason].map(Into::into));
    }
    match rows.is_empty() {
        _ if format.json => ui::json(&json!({ "revocations": Value::from(rows) })),
        true => ui::say("Nothing is revoked."),
        false => table.print(Stream::Out),
    }
    DONE
}
