//! `stockade marketplace …`

use std::path::Path;

use serde_json::json;
use stockade_diagnostics::explain;
use stockade_install::authoring::{self, Publication, Signing};
use stockade_install::marketplace::{self, Error, Fetched, kept_index, staleness};
use stockade_launch::UserContext;
use stockade_manifest::marketplace::identity::{Flaws, Pattern};
use stockade_manifest::marketplace::index::Index;
use stockade_manifest::marketplace::{Marketplace, Signer};
use stockade_policy::rules::Rules;
use stockade_store::{InstalledOracle, file};
use stockade_types::{MarketplaceName, slug};

use crate::args::oracle::{self as args, AddMarketplace, Build};
use crate::args::{Consent, Format};
use crate::failure::{DONE, Failure, Outcome, passed};
use crate::ui::{self, Stream, Table};
use crate::{audit, locked};

pub(super) fn run(command: args::Marketplace) -> Outcome {
    let user = &UserContext::detect()?;
    let rules = &user.store.rules()?;
    match command {
        args::Marketplace::Add(args) => add(user, rules, args),
        args::Marketplace::List(format) => list(user, rules, format),
        args::Marketplace::Refresh { name } => refresh_all(user, rules, name.as_deref()),
        args::Marketplace::Remove { name, consent } => remove(user, rules, &name, consent),
        args::Marketplace::Init { folder } => init(&folder),
        args::Marketplace::Build(args) => build(user, rules, args),
    }
}

/// The one with this name, or all. There is at least one.
pub(super) fn chosen<'r>(
    rules: &'r Rules,
    name: Option<&str>,
) -> Result<Vec<&'r Marketplace>, Failure> {
    let all =
        rules.config.marketplaces.iter().filter(|one| name.is_none_or(|name| name == one.name));
    Some(all.collect::<Vec<_>>()).filter(|all| !all.is_empty()).ok_or_else(|| match name {
        Some(name) => Failure::new(
            format!("no marketplace is named `{name}`"),
            "`stockade marketplace list` shows them",
        ),
        None => Failure::new(
            "there is no marketplace",
            "`stockade marketplace add` adds one; `stockade oracle list` shows the bundled oracles",
        ),
    })
}

/// Fetches an index and keeps it, and says what it yanks and whether it is stale.
pub(super) fn refresh(user: &UserContext, from: &Marketplace) -> Result<Index, Error> {
    let fetched = Fetched::from(from)?;
    for InstalledOracle { name, version, .. } in fetched.keep(user)? {
        audit::record(
            user,
            "yank",
            &json!({ "addon": name, "kind": "oracle", "version": version }),
        );
        ui::warn(&format!("`{name}` {version} has been yanked, and no longer runs"));
    }
    staleness(&from.name, &fetched.index).inspect(|warning| ui::warn(warning));
    Ok(fetched.index)
}

pub(super) fn warn_of_stale(user: &UserContext, rules: &Rules) {
    for Marketplace { name, .. } in &rules.config.marketplaces {
        let warning =
            kept_index(user, name).ok().flatten().and_then(|index| staleness(name, &index));
        warning.inspect(|warning| {
            ui::warn(&format!("{warning} (run `stockade marketplace refresh`)"))
        });
    }
}

fn describe(signer: &Signer) -> String {
    match signer {
        Signer::Keyless { identity_regexp, oidc_issuer } => {
            format!("{identity_regexp}, through {oidc_issuer}")
        }
        Signer::Key { public_key } => format!(
            "the key that ends in {}",
            &public_key[public_key.floor_char_boundary(public_key.len().saturating_sub(24))..]
        ),
    }
}

fn add(user: &UserContext, rules: &Rules, args: AddMarketplace) -> Outcome {
    let AddMarketplace { name, index, identity_regexp, oidc_issuer, public_key } = args;
    let name: MarketplaceName = name.parse()?;
    marketplace::check_is_new(&rules.config.marketplaces, &name)?;
    marketplace::check_index_url(&index)?;
    rules.check_installs_open()?;
    let signer = match public_key {
        Some(path) => {
            let key = stockade_document::decode(&file::read(&path, 64 * 1024)?)
                .and_then(|pem| marketplace::public_key_in(&pem));
            Signer::Key { public_key: key.map_err(stockade_store::Error::invalid(&path))? }
        }
        None => {
            let identity_regexp = identity_regexp.unwrap_or_default();
            Pattern::new(&identity_regexp)?.flaws().inspect(warn_of_flaws);
            Signer::Keyless { identity_regexp, oidc_issuer: oidc_issuer.unwrap_or_default() }
        }
    };
    let from = Marketplace { name, index_url: index, signer };
    let (fetched, mut table) = (Fetched::from(&from)?, Table::indented());
    Stream::Err.heading(&from.name);
    table.field("index", [&from.index_url]);
    table.field("signer", [describe(&from.signer)]);
    table.field("offers", [ui::count(fetched.index.plugins.len(), "oracle")]);
    table.field("trust", ["its oracles are unofficial: the sandbox holds them, but one could answer another question than it shows"]);
    table.print(Stream::Err);
    staleness(&from.name, &fetched.index).inspect(|warning| ui::warn(warning));
    ui::confirm_by_name(&from.name, "add it")?;
    fetched.enlist(user)?;
    audit::record(user, "marketplace_add", &json!({ "marketplace": from }));
    ui::say(&format!("Added {}.", from.name));
    ui::hint("`stockade oracle search` lists its oracles");
    DONE
}

fn warn_of_flaws(Flaws { has_unescaped_dot, other_repository, corrected }: &Flaws) {
    if *has_unescaped_dot {
        ui::warn("the identity pattern has an unescaped `.`, which matches any character");
    }
    if let Some(other) = other_repository {
        ui::warn(&format!("the identity pattern also matches other repositories, such as {other}"));
    }
    ui::hint(&format!("write it as '{corrected}'"));
}

fn list(user: &UserContext, rules: &Rules, format: Format) -> Outcome {
    let (mut table, mut rows) =
        (Table::with_header(&["NAME", "ORACLES", "INDEX MADE", "INDEX", "SIGNER"]), Vec::new());
    for from in &rules.config.marketplaces {
        let (index, mut row) = (kept_index(user, &from.name)?, json!(from));
        let (count, made) =
            index.as_ref().map(|index| (index.plugins.len(), index.generated.to_string())).unzip();
        (row["oracles"], row["generated"]) = (count.into(), made.clone().into());
        row["stale"] = index.is_none_or(|index| staleness(&from.name, &index).is_some()).into();
        rows.push(row);
        let (count, made) =
            (count.unwrap_or(0).to_string(), made.unwrap_or_else(|| "never fetched".into()));
        table.row(
            [&from.name.to_string(), &count, &made, &from.index_url, &describe(&from.signer)]
                .map(Into::into),
        );
    }
    warn_of_stale(user, rules);
    match format.json {
        true => ui::json(&json!({ "marketplaces": rows })),
        false if rows.is_empty() => ui::hint("there is none; `stockade marketplace add` adds one"),
        false => table.print(Stream::Out),
    }
    DONE
}

fn refresh_all(user: &UserContext, rules: &Rules, name: Option<&str>) -> Outcome {
    let mut all_passed = true;
    for from in chosen(rules, name)? {
        match refresh(user, from) {
            Ok(index) => ui::say(&format!(
                "{} offers {}, as of {}.",
                from.name,
                ui::count(index.plugins.len(), "oracle"),
                index.generated
            )),
            Err(error) => {
                ui::error(&explain(&error));
                all_passed = false;
            }
        }
    }
    passed(all_passed)
}

fn remove(user: &UserContext, rules: &Rules, name: &str, consent: Consent) -> Outcome {
    let name = &chosen(rules, Some(name))?[0].name;
    let installed =
        user.store.installed_oracles()?.into_iter().filter(|oracle| oracle.marketplace == *name);
    let oracles: Vec<_> = installed.map(|oracle| oracle.name).collect();
    let question =
        format!("Remove {name}, and the {} installed from it?", ui::count(oracles.len(), "oracle"));
    ui::confirm(&question, consent, &Default::default())?;
    marketplace::remove(user, name)?;
    audit::record(user, "marketplace_remove", &json!({ "marketplace": name, "oracles": oracles }));
    ui::say(&format!("Removed {name}."));
    DONE
}

fn init(folder: &Path) -> Outcome {
    let name = slug(&file::resolve(folder).file_name().unwrap_or_default().to_string_lossy());
    authoring::new_marketplace(
        folder,
        if name.parse::<MarketplaceName>().is_ok() { &name } else { "oracles" },
    )?;
    ui::say(&format!("Wrote a marketplace in {}.", folder.display()));
    ui::hint("its README.md says how to add an oracle and how to publish");
    DONE
}

fn build(user: &UserContext, rules: &Rules, args: Build) -> Outcome {
    let Build { folder, key, identity_regexp, oidc_issuer, out, tag, no_build, .. } = args;
    let [identity_regexp, oidc_issuer] =
        [identity_regexp, oidc_issuer].map(Option::unwrap_or_default);
    let site = &out.unwrap_or_else(|| folder.join("site"));
    let (index, released) = Publication {
        user,
        rules,
        catalog: &locked::catalog(user),
        repository: &folder,
        site,
        signing: key.map_or(
            Signing::Keyless(Signer::Keyless { identity_regexp, oidc_issuer }),
            Signing::Key,
        ),
        tag: tag.as_deref(),
        builds: !no_build,
    }
    .publish()?;
    for (release, is_new) in released {
        ui::say(&if is_new {
            format!("Released {release}.")
        } else {
            format!("{release} is out already; a change needs a new version.")
        });
    }
    ui::say(&format!(
        "Signed an index of {} in {}.",
        ui::count(index.plugins.len(), "oracle"),
        site.display()
    ));
    DONE
}
