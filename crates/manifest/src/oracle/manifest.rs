//! An oracle's `plugin.toml`.

use serde::{Deserialize, Serialize};
use stockade_document::{Document, FromValue, Problem, Table};
use stockade_types::{ByteSize, OracleName};

use super::input::{self, Input};
use crate::kind::{is_oracle_manifest, wrong_kind};

pub const BINARY_NAME: &str = "plugin";
/// A longer question or answer could push the rest of a plan off the approver's screen.
const MAX_WORDING_CHARS: usize = 1000;
const MAX_TIMEOUT_S: u64 = 120;
const MAX_MEMORY: ByteSize = ByteSize(2 << 30);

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

/// What an oracle asks and answers. A person approves this, so only a new major version may
/// change it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Meaning {
    pub question: String,
    /// What the answer 1 means.
    pub one: String,
    /// What the answer 0 means.
    pub zero: String,
    pub inputs: Vec<Input>,
    /// Whether the oracle also writes a text for the approver, which the agent never sees.
    pub detail: bool,
}

/// One key of a [`Meaning`] that differs between two versions.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct MeaningChange {
    pub key: &'static str,
    pub previous: String,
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
        if !is_oracle_manifest(&root)
            && let Some(problem) = wrong_kind(&root)
        {
            return Err(problem);
        }
        let protocol = root.required_checked("protocol", |protocol| match protocol {
            1 | 2 => Ok(()),
            _ => Err(Problem::new("this Stockade speaks protocols 1 and 2")),
        })?;
        let manifest = Self {
            name: root.required("name")?,
            version: root.required_checked("version", |text: &String| check_version(text))?,
            protocol,
            meaning: Meaning::read(&mut root, protocol)?,
            accepts: root
                .required_checked("accepts", |types: &Vec<String>| check_media_types(types))?,
            limits: Limits::read(root.required_table("limits")?)?,
        };
        root.refuse_unknown()?;
        Ok(manifest)
    }

    /// Lists how the meaning of this version differs from that of `previous`.
    pub fn changes_from(&self, previous: &Self) -> Vec<MeaningChange> {
        let pairs = previous.meaning.describe().into_iter().zip(self.meaning.describe());
        let mut changes = Vec::new();
        for ((key, previous), (_, new)) in pairs {
            if previous != new {
                changes.push(MeaningChange { key, previous, new });
            }
        }
        changes
    }

    /// Refuses a change of meaning that comes without a change of the major version.
    pub fn check_version_rule(&self, previous: &Self) -> Result<(), Problem> {
        let changes = self.changes_from(previous);
        if changes.is_empty() || self.major_version() != previous.major_version() {
            return Ok(());
        }
        let keys: Vec<_> = changes.iter().map(|change| format!("`{}`", change.key)).collect();
        let message = format!(
            "`{}` {} changes {} from {} without a new major version",
            self.name,
            self.version,
            keys.join(", "),
            previous.version
        );
        let next_major = previous.major_version().saturating_add(1);
        Err(Problem::new(message)
            .with_hint(format!("its author has to release that as {next_major}.0.0")))
    }

    fn major_version(&self) -> u64 {
        parse_version(&self.version).map_or(0, |version| version.major)
    }
}

/// Reads an oracle's version, which is three numbers and nothing more.
pub fn parse_version(text: &str) -> Result<semver::Version, Problem> {
    match semver::Version::parse(text) {
        Ok(version) if version.pre.is_empty() && version.build.is_empty() => Ok(version),
        _ => Err(Problem::new("not a plain version").with_hint("write it as 1.0.0")),
    }
}

fn check_version(text: &str) -> Result<(), Problem> {
    parse_version(text)?;
    Ok(())
}

fn check_media_types(types: &[String]) -> Result<(), Problem> {
    if types.is_empty() || !types.iter().all(|text| is_media_type(text)) {
        return Err(Problem::new("must list one or more media types")
            .with_hint(r#"such as ["application/pdf"], or ["*/*"] for any file"#));
    }
    Ok(())
}

/// Whether the text is `TYPE/SUBTYPE`, with any parameters after a `;`. Either part may be `*`.
fn is_media_type(text: &str) -> bool {
    let is_allowed = |c: u8| c.is_ascii_alphanumeric() || b"!#$&-^_.+".contains(&c);
    let is_part = |part: &str| part == "*" || (!part.is_empty() && part.bytes().all(is_allowed));
    let without_parameters = text.split(';').next().unwrap_or_default().trim_end();
    without_parameters
        .split_once('/')
        .is_some_and(|(kind, subtype)| is_part(kind) && is_part(subtype))
}

impl Meaning {
    /// Each key, with its value as it is shown to a person.
    fn describe(&self) -> [(&'static str, String); 5] {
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
        for key in ["inputs", "detail"] {
            if protocol == 1 && root.has(key) {
                let problem = Problem::new("belongs to protocol 2");
                return Err(root.locate(key, problem.with_hint("remove it, or set `protocol = 2`")));
            }
        }
        let question = read_wording(root, "question")?;
        let one = read_wording(root, "one")?;
        let zero = read_wording(root, "zero")?;
        if one.trim() == zero.trim() {
            return Err(root.locate("zero", Problem::new("must differ from `one`")));
        }
        let inputs = input::read_all(root, &question)?;
        Ok(Self { question, one, zero, inputs, detail: root.or_default("detail")? })
    }
}

fn read_wording(root: &mut Table<'_>, key: &'static str) -> Result<String, Problem> {
    let text = root.required_text(key)?;
    if text.chars().count() > MAX_WORDING_CHARS {
        let problem = Problem::new(format!("longer than {MAX_WORDING_CHARS} characters"));
        return Err(root.locate(key, problem));
    }
    Ok(text)
}

impl Limits {
    fn read(mut table: Table<'_>) -> Result<Self, Problem> {
        // Unlike other sizes, this one must be written as a string.
        let memory: String = table.required("memory")?;
        let memory = parse_memory(memory).map_err(|problem| table.locate("memory", problem))?;
        let limits = Self {
            cpu_s: table.required_checked("cpu_s", Problem::range_check(1..=u32::MAX.into()))?,
            memory,
            timeout_s: table
                .required_checked("timeout_s", Problem::range_check(1..=MAX_TIMEOUT_S))?,
        };
        table.refuse_unknown()?;
        Ok(limits)
    }
}

fn parse_memory(text: String) -> Result<ByteSize, Problem> {
    let size = ByteSize::from_value(&text.into())?;
    if size > MAX_MEMORY {
        return Err(Problem::new(format!("must be at most {MAX_MEMORY}")));
    }
    Ok(size)
}
