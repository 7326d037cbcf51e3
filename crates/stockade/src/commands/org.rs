//! `stockade policy org …`

use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::time::SystemTime;

use serde_json::{Value, json};
use stockade_document::{Document, Problem};
use stockade_launch::UserContext;
use stockade_manifest::registry;
use stockade_policy::addon_policy::{AddonPolicy, Admission};
use stockade_policy::org::{Content, Feed, Issuer, OrgPolicy, Sidecar, Signed, TrustedKey};
use stockade_policy::revocation::Revocations;
use stockade_policy::rules::Rules;
use stockade_policy::signing::{SigningKey, normal_public_key};
use stockade_store::{Error, file, sidecar_of, verify_registry};
use stockade_types::{sha256_hex, slug};

use crate::args::admin::{Org, Sign};
use crate::args::{Consent, Format};
use crate::failure::{DONE, Failure, Outcome};
use crate::ui::{self, Stream, Table, Tone};
use crate::{audit, consent};

pub(super) fn run(command: Org) -> Outcome {
    let user = &UserContext::detect()?;
    match command {
        Org::Key { org, format } => key(user, &org, format),
        Org::Sign(args) => sign(user, &args),
        Org::Verify { file, format } => verify(user, &file, format),
        Org::Trust { key: Some(key), org, consent, .. } => trust(user, &key, &org, consent),
        Org::Trust { format, .. } => list_keys(user, format),
        Org::Untrust { key, .. } => untrust(user, &key),
        Org::Install { file, trust, consent } => install(user, &file, trust, consent),
        Org::Uninstall(consent) => uninstall(user, consent),
        Org::Sync { from } => sync(user, from),
        Org::Status(format) => status(user, format),
    }
}

fn key_name(org: &str) -> String {
    match slug(org) {
        plain if plain == org => format!("org-{org}"),
        plain => format!("org-{plain}-{}", &sha256_hex(org)[..8]),
    }
}

fn signing_key(user: &UserContext, org: &str) -> Result<SigningKey, Error> {
    let path = user.store.signing_key_file(&key_name(org));
    if !path.exists() {
        ui::status(&format!(
            "Making a key pair for {org}. Keep {} secret, and backed up.",
            user.abbreviate(&path)
        ));
    }
    user.store.signing_key(&key_name(org))
}

fn key(user: &UserContext, org: &str, format: Format) -> Outcome {
    let public_key = signing_key(user, org)?.public_key();
    if format.json {
        ui::json(&json!({ "org": org, "public_key": public_key }))
    } else {
        ui::say(&public_key)
    }
    DONE
}

fn sign(user: &UserContext, args: &Sign) -> Outcome {
    let (path, now) = (&args.file, SystemTime::now());
    let bytes = file::read(path, file::LARGEST_BYTES)?;
    let is_json =
        stockade_document::decode(&bytes).is_ok_and(|text| text.trim_start().starts_with('{'));
    let key = &signing_key(user, &args.org)?;
    let issuer = Issuer { org: &args.org, key, now };
    let seal = || -> Result<_, Problem> {
        let usual = path.with_extension("signed.json");
        if !is_json {
            let AddonPolicy { policy, allowlist, require_signature, .. } =
                OrgPolicy::parse(&args.org, &bytes)?.addons;
            if !allowlist.is_empty() && policy != Admission::Allowlist {
                ui::warn("`allowlist` restricts nothing without `policy = \"allowlist\"`");
            }
            if matches!(policy, Admission::Allowlist | Admission::VerifiedOnly)
                && !require_signature
            {
                ui::warn(
                    "without `require_signature`, a user's own registry can supply any name or tier",
                );
            }
            Ok(("policy", usual, issuer.floor(&bytes, &args.policy_version, true)?))
        } else if Document::json(&bytes)?.root().has("addons") {
            registry::Registry::default().overlay(&bytes)?;
            Ok(("registry", sidecar_of(path), json!(Sidecar::sign(&bytes, key))))
        } else {
            let century = std::time::Duration::from_secs(100 * 365 * 86400);
            Ok((
                "revocation feed",
                usual,
                issuer.feed(&Revocations::parse(&bytes)?, now + args.valid_for.min(century)),
            ))
        }
    };
    let (kind, usual, signed) = seal().map_err(Error::invalid(path))?;
    let out = args.out.as_ref().unwrap_or(&usual);
    file::write_public(out, format!("{signed:#}\n").as_bytes())?;
    ui::say(&format!("Signed the {kind}: {}", out.display()));
    DONE
}

fn verify(user: &UserContext, path: &Path, format: Format) -> Outcome {
    let bytes = file::read(path, file::LARGEST_BYTES)?;
    let (what, signer) =
        if Document::json(&bytes).map_err(Error::invalid(path))?.root().has("addons") {
            ("a registry".to_owned(), verify_registry(path, &bytes, &user.store.trust()?)?)
        } else {
            let signed = Signed::parse(&bytes).map_err(Error::invalid(path))?;
            user.store.org_policy_trust()?.require(&signed.signer).map_err(Error::invalid(path))?;
            (describe(&signed), signed.signer)
        };
    match format.json {
        true => ui::json(
            &json!({ "valid": true, "trusted": true, "content": what, "signer_public_key": signer }),
        ),
        false => ui::say(&format!("Valid: {what}, signed by the trusted key {signer}.")),
    }
    DONE
}

fn describe(Signed { org, content, .. }: &Signed) -> String {
    match content {
        Content::OrgPolicy { version, enforced: true, .. } => {
            format!("version {version} of the policy of {org}")
        }
        Content::OrgPolicy { version, .. } => {
            format!("version {version} of the policy of {org}, which is not enforced")
        }
        Content::Feed(feed) => {
            format!("the feed of {org}, with {}", ui::count(feed.revocations.0.len(), "revocation"))
        }
    }
}

/// The rules as far as they can be read, for the commands that repair them.
fn readable_rules(user: &UserContext) -> Rules {
    user.store.rules().unwrap_or_else(|_| {
        let mut org_policies = user.store.system_policies().unwrap_or_default();
        // Even if its key is no longer trusted, or untrusting would be a way past `forbid_yes`.
        if let Ok(Some(Signed {
            content: Content::OrgPolicy { floor, enforced: true, .. }, ..
        })) = file::parse_if_present(&user.store.org_policy_file(), Signed::parse)
        {
            org_policies.push(floor);
        }
        Rules { config: user.store.config().unwrap_or_default(), org_policies, ..Rules::default() }
    })
}

fn trust(user: &UserContext, key: &str, org: &str, consent: Consent) -> Outcome {
    let public_key = normal_public_key(key)?;
    if !user.store.own_trust()?.has(&public_key) {
        // Until something relies on signatures, a key opens nothing.
        let rules = readable_rules(user);
        if rules.addons().require_signature
            || user.store.org_policy_file().exists()
            || user.store.feed_file().exists()
        {
            let question =
                format!("Let the holder of {public_key} replace your policy, feed and registry?");
            consent::confirm_widening(&rules, &question, consent)?;
        }
        let store = user.store.lock()?;
        let mut trust = store.own_trust()?;
        let added_at = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
        trust.keys.push(TrustedKey {
            org: org.to_owned(),
            public_key: public_key.clone(),
            added_at,
        });
        store.save_trust(&trust)?;
        drop(store);
        audit::record(user, "org_trust", &json!({ "org": org, "public_key": public_key }));
    }
    ui::say(&format!("Trusting {public_key}."));
    DONE
}

fn list_keys(user: &UserContext, format: Format) -> Outcome {
    let trust = user.store.org_policy_trust()?;
    let mut table = Table::with_header(&["KEY", "ORGANISATION", "ADDED"]);
    trust
        .keys
        .iter()
        .for_each(|key| table.row([&key.public_key, &key.org, &key.added_at].map(Into::into)));
    match trust.keys.is_empty() {
        _ if format.json => ui::json(&trust),
        true => ui::say("No key is trusted."),
        false => table.print(Stream::Out),
    }
    DONE
}

fn untrust(user: &UserContext, key: &str) -> Outcome {
    let (public_key, store) = (normal_public_key(key)?, user.store.lock()?);
    let mut trust = store.own_trust()?;
    if trust.keys.extract_if(.., |key| key.public_key == public_key).count() == 0 {
        return Err(Failure::new(
            "you have not trusted that key",
            "`stockade policy org trust --list` shows the keys",
        ));
    }
    store.save_trust(&trust)?;
    drop(store);
    audit::record(user, "org_untrust", &json!({ "public_key": public_key }));
    ui::say(&format!("No longer trusting {public_key}."));
    if let Err(error) = user.store.rules() {
        ui::warn(&format!("nothing can be installed or served until this is put right: {error}"));
        ui::hint("install a newly signed file, or run `stockade policy org uninstall`");
    }
    DONE
}

fn install(user: &UserContext, path: &Path, and_trust: bool, consent: Consent) -> Outcome {
    let bytes = file::read(path, file::LARGEST_BYTES)?;
    if and_trust {
        let signed = Signed::parse(&bytes).map_err(Error::invalid(path))?;
        trust(user, &signed.signer, &signed.org, consent)?;
    }
    put_in_force(user, &bytes, path)
}

fn put_in_force(user: &UserContext, bytes: &[u8], origin: &Path) -> Outcome {
    let signed = user.store.lock()?.install_signed(bytes, origin)?;
    audit::record(
        user,
        "org_install",
        &json!({ "what": describe(&signed), "public_key": signed.signer }),
    );
    ui::say(&format!("Installed {}.", describe(&signed)));
    match &signed.content {
        Content::OrgPolicy { floor: OrgPolicy { feed: Some(_), .. }, .. } => {
            ui::hint("`stockade policy org sync` fetches its revocation feed")
        }
        Content::Feed(feed) if is_stale(feed) => ui::warn("that feed has already expired"),
        _ => {}
    }
    DONE
}

fn uninstall(user: &UserContext, consent: Consent) -> Outcome {
    consent::confirm_widening(
        &readable_rules(user),
        "Remove the organisation's policy and revocation feed?",
        consent,
    )?;
    user.store.lock()?.uninstall_signed()?;
    audit::record(user, "org_uninstall", &json!({}));
    ui::say("No signed policy or feed is installed.");
    readable_rules(user)
        .org_policies
        .iter()
        .for_each(|floor| ui::warn(&format!("the policy of {} stays in force", floor.owner)));
    DONE
}

fn sync(user: &UserContext, from: Option<String>) -> Outcome {
    let org_policies = if from.is_none() { user.store.org_policies()?.0 } else { Vec::new() };
    let from = from.or_else(|| org_policies.into_iter().find_map(|floor| floor.feed));
    let from = from.ok_or_else(|| {
        Failure::new("no policy names a revocation feed", "give its URL or its file")
    })?;
    let bytes = if from.contains("://") {
        let download = stockade_http::Download {
            url: &from,
            bearer: None,
            limit: file::LARGEST_BYTES,
            interrupted: &AtomicBool::new(false),
        };
        let failed = |error| {
            Failure::new(
                format!("could not fetch the feed: {error}"),
                "the installed one stays in force",
            )
        };
        download.to_vec().map_err(failed)?
    } else {
        file::read(from.as_ref(), file::LARGEST_BYTES)?
    };
    let origin = Path::new("the feed");
    if !matches!(Signed::parse(&bytes).map_err(Error::invalid(origin))?.content, Content::Feed(_)) {
        return Err(Failure::new(
            "that is a policy, not a revocation feed",
            "use `stockade policy org install`",
        ));
    }
    put_in_force(user, &bytes, origin)
}

pub(super) fn is_stale(feed: &Feed) -> bool {
    feed.expires_at < SystemTime::now()
}

fn status(user: &UserContext, format: Format) -> Outcome {
    let Rules { org_policies, feed, trust, .. } = user.store.rules()?;
    let expiry = |feed: &Feed| humantime::format_rfc3339_seconds(feed.expires_at).to_string();
    if format.json {
        let feed = feed.map(|feed| {
            let count = feed.revocations.0.len();
            json!({ "org": feed.org, "sequence": feed.sequence, "expires_at": expiry(&feed), "stale": is_stale(&feed), "revocations": count })
        });
        ui::json(&json!({ "floors": org_policies, "feed": feed, "keys": trust.keys }));
        return DONE;
    }
    let (mut table, loosest) = (Table::default(), json!(AddonPolicy::LOOSEST));
    for floor in &org_policies {
        let set = json!(floor.addons);
        let set =
            set.as_object().into_iter().flatten().filter(|(key, value)| loosest[key] != **value);
        let set = set.map(|(key, value): (_, &Value)| format!("  addons.{key} = {value}"));
        table.field("policy", [floor.owner.clone()].into_iter().chain(set));
    }
    table.field("policy", org_policies.is_empty().then_some("none"));
    table.field(
        "feed",
        [match &feed {
            None => "none".into(),
            Some(feed) if is_stale(feed) => {
                Tone::Bad.cell(format!("{}, stale since {}", feed.org, expiry(feed)))
            }
            Some(feed) => format!(
                "{}, {}, fresh until {}",
                feed.org,
                ui::count(feed.revocations.0.len(), "revocation"),
                expiry(feed)
            )
            .into(),
        }],
    );
    table.field("keys", trust.keys.iter().map(|key| format!("{} {}", key.public_key, key.org)));
    table.print(Stream::Out);
    DONE
}
