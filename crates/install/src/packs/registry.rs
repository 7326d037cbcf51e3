//! The client of a hosted registry.

use std::collections::BTreeMap;

use semver::{Version, VersionReq};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use stockade_diagnostics::text;
use stockade_document::Problem;
use stockade_http::Download;
use stockade_launch::UserContext;
use stockade_manifest::addon::{Billing, Pricing};
use stockade_policy::addon_policy::PUBLIC_PACK_REGISTRY;
use stockade_store::file;
use stockade_types::{SourceId, sha256_hex};

use super::Pack;
use crate::{Context, Error};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PackRegistry {
    pub url: String,
    token: Option<String>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Index {
    pub(super) versions: Vec<Release>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Release {
    pub(super) version: String,
    pub(super) artifact_sha256: String,
    #[serde(default)]
    pub(super) yanked: bool,
}

#[derive(Debug, Clone)]
pub(crate) struct Fetched {
    pub(crate) pack: Pack,
    pub(crate) sha256: String,
    pub(crate) is_yanked: bool,
}

/// Where a pack's files are, below a registry's root. `name` must be a valid pack name.
pub(super) fn path_of(name: &str) -> String {
    format!("v1/packages/{}", name.trim_start_matches('@'))
}

impl PackRegistry {
    /// `typed` is `--registry`. `recorded` comes from a file, so it gets the user's token only if
    /// it is the registry that the user would have used anyway.
    pub fn choose(user: &UserContext, typed: Option<&str>, recorded: Option<&str>) -> Self {
        let variable = |name| user.variable(name)?.to_str();
        let usual = typed
            .or(variable("CTXPKG_REGISTRY"))
            .unwrap_or(PUBLIC_PACK_REGISTRY)
            .trim_end_matches('/');
        let url =
            recorded.filter(|_| typed.is_none()).map_or(usual, |url| url.trim_end_matches('/'));
        Self {
            url: url.to_owned(),
            token: variable("CTXPKG_TOKEN").filter(|_| url == usual).map(str::to_owned),
        }
    }

    /// The highest release in the range that is not yanked.
    pub(crate) fn newest(
        &self,
        context: Context<'_>,
        name: &str,
        range: &VersionReq,
    ) -> Result<String, Error> {
        Ok(self.release(context, name, range, None)?.version)
    }

    /// With `exact`, that release, even if yanked.
    pub(crate) fn fetch(
        &self,
        context: Context<'_>,
        name: &str,
        range: &VersionReq,
        exact: Option<&str>,
    ) -> Result<Fetched, Error> {
        let Release { version, artifact_sha256, yanked } =
            self.release(context, name, range, exact)?;
        context.rules.check_not_revoked(&SourceId::as_recorded(name).at(&version))?;
        context.progress.step(&format!("Downloading {name}@{version}"));
        let bytes = self.get(context, name, &format!("{version}/download"))?;
        let bad = |problem| Error::BadPack { name: format!("{name}@{version}"), problem };
        if !sha256_hex(&bytes).eq_ignore_ascii_case(&artifact_sha256) {
            return Err(bad(Problem::new(
                "the download does not match the hash in the registry's index",
            )));
        }
        let pack = Pack::open(&bytes).map_err(bad)?;
        if pack.name != name || pack.version != version {
            return Err(bad(Problem::new(format!(
                "the registry sent {}@{} instead",
                pack.name, pack.version
            ))));
        }
        let fetched = Fetched { pack, sha256: sha256_hex(&bytes), is_yanked: yanked };
        fetched.pin_in(&mut context.user.store.publisher_pins()?)?;
        Ok(fetched)
    }

    fn release(
        &self,
        context: Context<'_>,
        name: &str,
        range: &VersionReq,
        exact: Option<&str>,
    ) -> Result<Release, Error> {
        let index = match self.get(context, name, "index.json") {
            Err(Error::Download {
                source: stockade_http::Error::Status { status: 404, .. },
                ..
            }) => Index::default(),
            bytes => serde_json::from_slice(&bytes?).map_err(|error| Error::BadPack {
                name: format!("the index of {name}"),
                problem: Problem::json(&error),
            })?,
        };
        let parsed = index
            .versions
            .into_iter()
            .filter_map(|release| Some((Version::parse(&release.version).ok()?, release)));
        let fitting = parsed.filter(|(version, release)| match exact {
            Some(exact) => release.version == exact,
            None => range.matches(version) && !release.yanked,
        });
        fitting.max_by(|a, b| a.0.cmp(&b.0)).map(|(_, release)| release).ok_or_else(|| {
            Error::NoVersion {
                name: name.to_owned(),
                wanted: exact.map_or_else(|| range.to_string(), str::to_owned),
            }
        })
    }

    fn get(&self, context: Context<'_>, name: &str, file: &str) -> Result<Vec<u8>, Error> {
        if !stockade_http::is_private_channel(&self.url) {
            let problem =
                Problem::new("a pack registry's address must be https://, or on loopback");
            return Err(problem.with_hint("check --registry and CTXPKG_REGISTRY").into());
        }
        let url = &format!("{}/{}/{file}", self.url, path_of(name));
        let download = Download {
            url,
            bearer: self.token.as_deref(),
            limit: file::LARGEST_BYTES,
            interrupted: context.interrupted,
        };
        download.to_vec().map_err(|source| match source {
            stockade_http::Error::Status { status: 402, body, .. } => {
                Error::PaymentRequired { name: name.to_owned(), terms: terms(&body) }
            }
            source => Error::download(name, source),
        })
    }
}

impl Fetched {
    /// Pins its publisher's key on first use, and refuses any other afterwards.
    pub(crate) fn pin_in(&self, pins: &mut BTreeMap<String, String>) -> Result<(), Error> {
        let Pack { name, public_key, .. } = &self.pack;
        let publisher = name.split('/').next().unwrap_or_default().to_lowercase();
        match pins.entry(publisher.clone()).or_insert_with(|| public_key.clone()) {
            pinned if pinned == public_key => Ok(()),
            pinned => Err(Error::PublisherChanged {
                publisher,
                pinned: pinned.clone(),
                found: public_key.clone(),
            }),
        }
    }
}

/// What a 402 answer says about the price.
fn terms(body: &str) -> String {
    let answer: Value = serde_json::from_str(body).unwrap_or_default();
    let field = |key: &str| {
        [&answer[key], &answer["pricing"][key]].into_iter().find(|value| !value.is_null())
    };
    let text_of = |key| field(key).and_then(Value::as_str);
    let [once, rate] = ["price_cents", "usage_price_per_1k_cents"]
        .map(|key| field(key).and_then(Value::as_u64).unwrap_or(0));
    let pricing = Pricing {
        price_cents: once,
        currency: text_of("currency").unwrap_or("usd").to_lowercase(),
        model: if rate > 0 { Billing::Usage } else { Billing::OneTime },
        usage_price_per_1k_cents: rate,
    };
    let price = if pricing.charges() {
        format!("it costs {pricing}")
    } else {
        "the registry names no price".to_owned()
    };
    let words = ["error", "message", "checkout_url", "url"].into_iter().filter_map(text_of);
    let words = words.chain(Some(body.trim()).filter(|body| answer.is_null() && !body.is_empty()));
    words.fold(price, |terms, word| {
        format!("{terms}; {}", text::one_line(&text::shorten(word, 200)))
    })
}
