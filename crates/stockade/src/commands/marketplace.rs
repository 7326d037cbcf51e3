//! `stockade marketplace …`

use std::path::Path;

use serde_json::{Value, json};
use stockade_diagnostics::explain;
use stockade_manifest::marketplace::Signer;
use stockade_manifest::marketplace::identity::Flaws;
use stockade_ops::authoring::{self, MarketplaceBuild, PublishedRelease, Signing};
use stockade_ops::marketplaces::{self, Listed, NewMarketplace, Remove, SignerChoice};
use stockade_ops::{Ops, count};

use crate::args::oracle::{AddMarketplace, Build, Marketplace};
use crate::args::{Consent, Format};
use crate::failure::{DONE, Outcome, passed};
use crate::ui::{self, Stream, Table};

const SHOWN_KEY_LENGTH: usize = 24;

pub(super) fn run(ops: &Ops, command: Marketplace) -> Outcome {
    ops.check_rules()?;
    match command {
        Marketplace::Add(args) => add(ops, args),
        Marketplace::List(format) => list(ops, format),
        Marketplace::Refresh { name } => refresh(ops, name.as_deref()),
        Marketplace::Remove { name, consent } => remove(ops, &name, consent),
        Marketplace::Init { folder } => init(&folder),
        Marketplace::Build(args) => build(ops, args),
    }
}

fn add(ops: &Ops, args: AddMarketplace) -> Outcome {
    let signer = match args.public_key {
        Some(path) => SignerChoice::KeyFile(path),
        None => SignerChoice::Keyless {
            identity_regexp: args.identity_regexp.unwrap_or_default(),
            oidc_issuer: args.oidc_issuer.unwrap_or_default(),
        },
    };
    let new = NewMarketplace::check(ops, &args.name, args.index, signer)?;
    if let Some(flaws) = new.flaws() {
        warn_of_flaws(flaws);
    }

    let plan = new.plan()?;
    let marketplace = plan.marketplace();
    Stream::Err.heading(&marketplace.name);
    let mut table = Table::indented();
    table.field("index", [&marketplace.index_url]);
    table.field("signer", [describe(&marketplace.signer)]);
    table.field("offers", [count(plan.index().plugins.len(), "oracle")]);
    let trust = "its oracles are unofficial: the sandbox holds them, \
        but one could answer another question than it shows";
    table.field("trust", [trust]);
    table.print(Stream::Err);
    if let Some(warning) = plan.staleness() {
        ui::warn(&warning);
    }
    let name = ui::approve_and_commit(ops, plan, Consent::default())?;
    ui::say(&format!("Added {name}."));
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

fn describe(signer: &Signer) -> String {
    match signer {
        Signer::Keyless { identity_regexp, oidc_issuer } => {
            format!("{identity_regexp}, through {oidc_issuer}")
        }
        Signer::Key { public_key } => {
            let start = public_key.len().saturating_sub(SHOWN_KEY_LENGTH);
            format!("the key that ends in {}", &public_key[public_key.floor_char_boundary(start)..])
        }
    }
}

fn list(ops: &Ops, format: Format) -> Outcome {
    let all = marketplaces::list(ops)?;
    if format.json {
        ui::json(&json!({ "marketplaces": all.iter().map(to_json).collect::<Value>() }));
    } else if all.is_empty() {
        ui::hint("there is none; `stockade marketplace add` adds one");
    } else {
        let mut table = Table::with_header(&["NAME", "ORACLES", "INDEX MADE", "INDEX", "SIGNER"]);
        for Listed { marketplace, index, .. } in all {
            let oracles = index.as_ref().map_or(0, |index| index.plugins.len());
            let made =
                index.map_or("never fetched".to_owned(), |index| index.generated.to_string());
            table.row([
                marketplace.name.as_str().into(),
                oracles.to_string().into(),
                made.into(),
                marketplace.index_url.into(),
                describe(&marketplace.signer).into(),
            ]);
        }
        table.print(Stream::Out);
    }
    DONE
}

fn to_json(Listed { marketplace, index, is_stale }: &Listed) -> Value {
    let mut row = json!(marketplace);
    row["oracles"] = index.as_ref().map(|index| index.plugins.len()).into();
    row["generated"] = index.as_ref().map(|index| index.generated.to_string()).into();
    row["stale"] = json!(is_stale);
    row
}

fn refresh(ops: &Ops, name: Option<&str>) -> Outcome {
    let mut all_passed = true;
    for marketplace in marketplaces::select(ops, name)? {
        match marketplace.refresh(ops) {
            Ok(index) => {
                let name = marketplace.name();
                let oracles = count(index.plugins.len(), "oracle");
                ui::say(&format!("{name} offers {oracles}, as of {}.", index.generated));
            }
            Err(error) => {
                ui::error(&explain(&error));
                all_passed = false;
            }
        }
    }
    passed(all_passed)
}

fn remove(ops: &Ops, name: &str, consent: Consent) -> Outcome {
    ui::approve_and_commit(ops, Remove::plan(ops, name)?, consent)?;
    ui::say(&format!("Removed {name}."));
    DONE
}

fn init(folder: &Path) -> Outcome {
    authoring::new_marketplace(folder)?;
    ui::say(&format!("Wrote a marketplace in {}.", folder.display()));
    ui::hint("its README.md says how to add an oracle and how to publish");
    DONE
}

fn build(ops: &Ops, args: Build) -> Outcome {
    let signing = match args.key {
        Some(key) => Signing::Key(key),
        None => Signing::Keyless(Signer::Keyless {
            identity_regexp: args.identity_regexp.unwrap_or_default(),
            oidc_issuer: args.oidc_issuer.unwrap_or_default(),
        }),
    };
    let site = args.out.unwrap_or_else(|| args.folder.join("site"));
    let build = MarketplaceBuild {
        repository: args.folder,
        site: site.clone(),
        signing,
        tag: args.tag,
        builds: !args.no_build,
    };
    let published = authoring::build_marketplace(ops, build)?;
    for PublishedRelease { name, version, is_new } in published.releases {
        if is_new {
            ui::say(&format!("Released {name} {version}."));
        } else {
            ui::say(&format!("{name} {version} is out already; a change needs a new version."));
        }
    }
    let oracles = count(published.oracles_in_index, "oracle");
    ui::say(&format!("Signed an index of {oracles} in {}.", site.display()));
    DONE
}
