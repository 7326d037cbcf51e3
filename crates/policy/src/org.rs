//! What an organisation hands out: its keys, its floor and its revocation feed.

use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use stockade_document::{Document, Problem, Table, check_format};
use stockade_types::HttpUrl;

use crate::addon_policy::AddonPolicy;
use crate::revocation::Revocations;
use crate::secret_detection::Patterns;
use crate::signing::{self, SigningKey};

const FLOOR_KIND: &str = "lean-ctx.org-policy";
const FEED_KIND: &str = "stockade.revocation-feed";
const SCHEMA_VERSION: u64 = 1;

/// The signed fields of each kind, in the order that the signature covers them.
const FLOOR_FIELDS: &[&str] =
    &["schema_version", "kind", "org", "policy_version", "issued_at", "enforced", "pack_toml"];
const FEED_FIELDS: &[&str] =
    &["schema_version", "kind", "org", "sequence", "issued_at", "expires_at", "revocations"];

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct TrustedKey {
    pub org: String,
    pub public_key: String,
    pub added_at: String,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Trust {
    pub keys: Vec<TrustedKey>,
}

impl Trust {
    pub fn parse(bytes: &[u8]) -> Result<Self, Problem> {
        let document = Document::toml(bytes)?;
        let mut root = document.root();
        let key = |mut table: Table<'_>| {
            let public_key = signing::normal_public_key(&table.required::<String>("public_key")?);
            let public_key = public_key.map_err(|problem| table.locate("public_key", problem))?;
            let key = TrustedKey {
                org: table.or_default("org")?,
                public_key,
                added_at: table.or_default("added_at")?,
            };
            table.refuse_unknown().map(|()| key)
        };
        let keys = root.tables("keys")?.into_iter().map(key).collect::<Result<_, _>>()?;
        root.refuse_unknown().map(|()| Self { keys })
    }

    pub fn has(&self, public_key: &str) -> bool {
        self.keys.iter().any(|key| key.public_key.eq_ignore_ascii_case(public_key))
    }

    pub fn require(&self, signer: &str) -> Result<(), Problem> {
        if self.has(signer) {
            return Ok(());
        }
        Err(Problem::new(format!("signed by a key that is not trusted, {signer}")).with_hint(
            "if your organisation confirms that key, run `stockade policy org trust KEY`",
        ))
    }
}

/// Limits that a user can only tighten.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct OrgPolicy {
    /// Who set it: an organisation's name, or a file's path.
    pub owner: String,
    pub addons: AddonPolicy,
    pub custom_patterns: Patterns,
    /// Where `policy org sync` finds the revocation feed.
    pub feed: Option<String>,
}

impl OrgPolicy {
    pub fn parse(owner: &str, bytes: &[u8]) -> Result<Self, Problem> {
        let document = Document::toml(bytes)?;
        let mut root = document.root();
        let (mut secrets, mut revocations) =
            (root.table_or_empty("secret_detection")?, root.table_or_empty("revocations")?);
        let place = |feed: &String| {
            if !feed.starts_with('/') {
                feed.parse::<HttpUrl>()?;
            }
            Ok(())
        };
        let floor = Self {
            owner: owner.to_owned(),
            addons: AddonPolicy::LOOSEST.read(root.table_or_empty("addons")?)?,
            custom_patterns: secrets.or_default("custom_patterns")?,
            feed: revocations.checked("feed", place)?,
        };
        root.ignore(&["name", "version", "description"]);
        [root, secrets, revocations].iter().try_for_each(Table::refuse_unknown)?;
        Ok(floor)
    }
}

/// A file whose signature holds. Whether its signer is trusted is a separate question.
#[derive(Debug, Clone, PartialEq)]
pub struct Signed {
    pub org: String,
    pub signer: String,
    pub issued_at: SystemTime,
    pub content: Content,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Content {
    OrgPolicy { floor: OrgPolicy, version: String, enforced: bool },
    Feed(Feed),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Feed {
    pub org: String,
    /// Rises with each issue, so that an old one cannot be passed off as new.
    pub sequence: u64,
    pub expires_at: SystemTime,
    pub revocations: Revocations,
}

impl Signed {
    pub fn parse(bytes: &[u8]) -> Result<Self, Problem> {
        let document = Document::json(bytes)?;
        let mut root = document.root();
        let kind: String = root.required("kind")?;
        let fields = match kind.as_str() {
            FLOOR_KIND => FLOOR_FIELDS,
            FEED_KIND => FEED_FIELDS,
            _ => {
                return Err(root.locate("kind", Problem::new("neither a signed policy nor a feed")));
            }
        };
        root.checked("schema_version", |version| check_format(*version, SCHEMA_VERSION))?;
        let signer: String = root.required("signer_public_key")?;
        let covered: Map<_, _> =
            fields.iter().map(|key| ((*key).into(), document.value(key))).collect();
        let message = Value::from(covered).to_string();
        if !signing::is_signed(message.as_bytes(), &root.required::<String>("signature")?, &signer)
        {
            return Err(tampered());
        }

        let org: String = root.required("org")?;
        let content = if kind == FLOOR_KIND {
            let floor = OrgPolicy::parse(&org, root.required::<String>("pack_toml")?.as_bytes())?;
            let version = root.or_default("policy_version")?;
            Content::OrgPolicy { floor, version, enforced: root.required("enforced")? }
        } else {
            Content::Feed(Feed {
                org: org.clone(),
                sequence: root.required("sequence")?,
                expires_at: time(&mut root, "expires_at")?,
                revocations: Revocations::read(&root.table_or_empty("revocations")?)?,
            })
        };
        let issued_at = time(&mut root, "issued_at")?;
        root.refuse_unknown()?;
        Ok(Self { org, signer: signer.to_ascii_lowercase(), issued_at, content })
    }
}

fn tampered() -> Problem {
    Problem::new("the signature does not match, so the file was changed after it was signed")
        .with_hint("get a fresh copy from your organisation")
}

fn time(table: &mut Table<'_>, key: &'static str) -> Result<SystemTime, Problem> {
    let text = table.required::<String>(key)?.replace("+00:00", "Z");
    humantime::parse_rfc3339(&text)
        .map_err(|_| table.locate(key, Problem::new("not a time in UTC")))
}

/// Signs on an organisation's behalf.
pub struct Issuer<'a> {
    pub org: &'a str,
    pub key: &'a SigningKey,
    pub now: SystemTime,
}

impl Issuer<'_> {
    pub fn floor(&self, pack: &[u8], version: &str, enforced: bool) -> Result<Value, Problem> {
        OrgPolicy::parse(self.org, pack)?;
        let values = [
            version.into(),
            stamp(self.now),
            enforced.into(),
            stockade_document::decode(pack)?.into(),
        ];
        Ok(self.seal(FLOOR_KIND, FLOOR_FIELDS, values))
    }

    pub fn feed(&self, revocations: &Revocations, expires_at: SystemTime) -> Value {
        let sequence =
            self.now.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_millis();
        let values =
            [(sequence as u64).into(), stamp(self.now), stamp(expires_at), revocations.to_json()];
        self.seal(FEED_KIND, FEED_FIELDS, values)
    }

    fn seal(&self, kind: &str, fields: &[&str], values: [Value; 4]) -> Value {
        let values =
            [json!(SCHEMA_VERSION), kind.into(), self.org.into()].into_iter().chain(values);
        let mut sealed: Value = fields.iter().copied().zip(values).collect();
        let signature = self.key.sign(sealed.to_string().as_bytes());
        sealed["signer_public_key"] = self.key.public_key().into();
        sealed["signature"] = signature.into();
        sealed
    }
}

fn stamp(time: SystemTime) -> Value {
    humantime::format_rfc3339_millis(time).to_string().into()
}

/// `addon_registry.json.sig`: a signature over a registry's exact bytes.
#[derive(Debug, Serialize, Deserialize)]
pub struct Sidecar {
    pub signature: String,
    pub signer_public_key: String,
}

impl Sidecar {
    pub fn sign(registry: &[u8], key: &SigningKey) -> Self {
        Self { signature: key.sign(registry), signer_public_key: key.public_key() }
    }

    pub fn verify(&self, registry: &[u8], trust: &Trust) -> Result<(), Problem> {
        if !signing::is_signed(registry, &self.signature, &self.signer_public_key) {
            return Err(tampered());
        }
        trust.require(&self.signer_public_key)
    }
}
