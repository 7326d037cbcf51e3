//! An oracle's `plugin.toml`: one fixed question about one file.

mod cases;
mod input;
pub mod review;

use serde::{Deserialize, Serialize};
use stockade_document::{Document, FromValue, Problem, Table};
use stockade_types::{ByteSize, OracleName};

pub use self::cases::{CASES_FILE, Case};
pub use self::input::{Input, Kind, Typed, canonical_json, placeholder_in};
use crate::kind::{is_oracles, other_kind};
use crate::plugin::filled;

pub const BINARY_NAME: &str = "plugin";
/// A longer text could push the rest of a plan off the approver's screen.
const LONGEST_TEXT: usize = 1000;
const LONGEST_TIMEOUT_S: u64 = 120;
const MOST_MEMORY: ByteSize = ByteSize(2 << 30);

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct OracleManifest {
    pub name: OracleName,
    pub version: String,
    pub protocol: u64,
    #[serde(flatten)]
    pub meaning: Meaning,
    pub accepts: Vec<String>,
    pub limits: Limits,
}

/// What a human approves, and so what only a new major version may change.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Meaning {
    pub question: String,
    pub one: String,
    pub zero: String,
    pub inputs: Vec<Input>,
    pub detail: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Change {
    pub key: &'static str,
    pub old: String,
    pub new: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Limits {
    pub cpu_s: u64,
    pub memory: ByteSize,
    pub timeout_s: u64,
}

impl OracleManifest {
    pub fn parse(bytes: &[u8]) -> Result<Self, Problem> {
        let document = Document::toml(bytes)?;
        let mut root = document.root();
        if let Some(other) = other_kind(&root).filter(|_| !is_oracles(&root)) {
            return Err(other);
        }
        let protocol = root.demanded("protocol", |protocol| match protocol {
            1 | 2 => Ok(()),
            _ => Err(Problem::new("this Stockade speaks protocols 1 and 2")),
        })?;
        let manifest = Self {
            name: root.required("name")?,
            version: root.demanded("version", |text: &String| parse_version(text).map(drop))?,
            protocol,
            meaning: Meaning::read(&mut root, protocol)?,
            accepts: root.demanded("accepts", |types: &Vec<String>| check_media_types(types))?,
            limits: Limits::read(root.table("limits")?.ok_or_else(|| root.missing("limits"))?)?,
        };
        root.refuse_unknown()?;
        Ok(manifest)
    }

    /// What this version asks differently from another.
    pub fn changes_from(&self, other: &Self) -> Vec<Change> {
        let (old, new) = (other.meaning.parts(), self.meaning.parts());
        let changed = old.into_iter().zip(new).filter(|(old, new)| old != new);
        changed.map(|((key, old), (_, new))| Change { key, old, new }).collect()
    }

    /// Only a new major version may ask differently.
    pub fn check_version_rule(&self, other: &Self) -> Result<(), Problem> {
        let [old, new] =
            [other, self].map(|one| parse_version(&one.version).map_or(0, |version| version.major));
        let keys: Vec<_> =
            self.changes_from(other).iter().map(|change| format!("`{}`", change.key)).collect();
        if keys.is_empty() || old != new {
            return Ok(());
        }
        let (name, keys) = (&self.name, keys.join(", "));
        Err(Problem::new(format!(
            "`{name}` {} changes {keys} from {} without a new major version",
            self.version, other.version
        ))
        .with_hint(format!("its author has to release that as {}.0.0", old.saturating_add(1))))
    }
}

pub fn parse_version(text: &str) -> Result<semver::Version, Problem> {
    let is_plain = |version: &semver::Version| version.pre.is_empty() && version.build.is_empty();
    let version = semver::Version::parse(text).ok().filter(is_plain);
    version.ok_or_else(|| Problem::new("not a plain version").with_hint("write it as 1.0.0"))
}

fn check_media_types(types: &[String]) -> Result<(), Problem> {
    let is_token = |part: &str| {
        let is_allowed = |c: u8| c.is_ascii_alphanumeric() || b"!#$&-^_.+".contains(&c);
        part == "*" || !part.is_empty() && part.bytes().all(is_allowed)
    };
    let is_type = |text: &String| {
        let essence = text.split(';').next().unwrap_or_default().trim_end();
        essence.split_once('/').is_some_and(|(kind, form)| is_token(kind) && is_token(form))
    };
    match !types.is_empty() && types.iter().all(is_type) {
        true => Ok(()),
        false => Err(Problem::new("must list one or more media types")
            .with_hint(r#"such as ["application/pdf"], or ["*/*"] for any file"#)),
    }
}

impl Meaning {
    fn parts(&self) -> [(&'static str, String); 5] {
        let inputs: Vec<_> = self
            .inputs
            .iter()
            .map(|input| format!("{} ({})", input.name, input.describe()))
            .collect();
        [
            ("question", self.question.clone()),
            ("one", self.one.clone()),
            ("zero", self.zero.clone()),
            ("inputs", if inputs.is_empty() { "none".to_owned() } else { inputs.join(", ") }),
            ("detail", self.detail.to_string()),
        ]
    }

    fn read(root: &mut Table<'_>, protocol: u64) -> Result<Self, Problem> {
        if let Some(key) = ["inputs", "detail"].into_iter().find(|key| root.has(key))
            && protocol == 1
        {
            let problem = Problem::new("belongs to protocol 2");
            return Err(root.locate(key, problem.with_hint("remove it, or set `protocol = 2`")));
        }
        let mut text =
            |key| match filled(root, key)? {
                text if text.chars().count() <= LONGEST_TEXT => Ok(text),
                _ => Err(root
                    .locate(key, Problem::new(format!("longer than {LONGEST_TEXT} characters")))),
            };
        let (question, one, zero) = (text("question")?, text("one")?, text("zero")?);
        if one.trim() == zero.trim() {
            return Err(root.locate("zero", Problem::new("must differ from `one`")));
        }
        let inputs = input::read_all(root, &question)?;
        Ok(Self { question, one, zero, inputs, detail: root.or_default("detail")? })
    }
}

impl Limits {
    fn read(mut table: Table<'_>) -> Result<Self, Problem> {
        let memory = ByteSize::from_value(&table.required::<String>("memory")?.into())
            .and_then(|size| match size <= MOST_MEMORY {
                true => Ok(size),
                false => Err(Problem::new(format!("must be at most {MOST_MEMORY}"))),
            })
            .map_err(|problem| table.locate("memory", problem))?;
        let limits = Self {
            cpu_s: table.demanded("cpu_s", Problem::unless_within(1..=u32::MAX.into()))?,
            memory,
            timeout_s: table
                .demanded("timeout_s", Problem::unless_within(1..=LONGEST_TIMEOUT_S))?,
        };
        table.refuse_unknown().map(|()| limits)
    }
}
