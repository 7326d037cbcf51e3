//! Lists of addons that must not run.
//!
//! As JSON: `{NAME: {reason, version?, also?: [{reason, version}]}}`. `also` holds a name's
//! further versions, for which lean-ctx's format has no room.

use serde_json::{Map, Value, json};
use stockade_document::{Document, Problem, Table};
use stockade_types::Target;

pub const DEFAULT_REASON: &str = "manually revoked";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Revocation {
    pub target: Target,
    pub reason: String,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Revocations(pub Vec<Revocation>);

impl Revocation {
    /// Reads the version and the reason that go with a revoked name.
    fn read(name: Target, mut table: Table<'_>) -> Result<Self, Problem> {
        let version = table.optional("version")?;
        let target = name.at(version).map_err(|problem| table.locate("version", problem))?;
        let reason = table.optional("reason")?.unwrap_or_else(|| DEFAULT_REASON.to_owned());
        table.refuse_unknown()?;
        Ok(Self { target, reason })
    }
}

impl Revocations {
    pub fn parse(bytes: &[u8]) -> Result<Self, Problem> {
        let document = Document::json(bytes)?;
        let mut root = document.root();
        let revocations = Self::read(&root.required_table("revocations")?)?;
        root.refuse_unknown()?;
        Ok(revocations)
    }

    pub(crate) fn read(by_name: &Table<'_>) -> Result<Self, Problem> {
        let mut revocations = Vec::new();
        for name in by_name.keys() {
            let target: Target = name.parse().map_err(|problem| by_name.locate(name, problem))?;
            let mut first = by_name.named_table(name)?;
            let further = first.tables("also")?;
            revocations.push(Revocation::read(target.clone(), first)?);
            for table in further {
                revocations.push(Revocation::read(target.clone(), table)?);
            }
        }
        Ok(Self(revocations))
    }

    /// The value of the `revocations` key.
    pub fn to_json(&self) -> Value {
        let mut by_name = Map::new();
        for Revocation { target, reason } in &self.0 {
            let mut record = json!({ "reason": reason });
            if let Some(version) = &target.version {
                record["version"] = version.as_str().into();
            }
            let Some(first) = by_name.get_mut(target.name.as_str()) else {
                by_name.insert(target.name.to_string(), record);
                continue;
            };
            match first["also"].as_array_mut() {
                Some(further) => further.push(record),
                None => first["also"] = json!([record]),
            }
        }
        by_name.into()
    }

    /// Adds a revocation, in place of any that has the same target.
    pub fn add(&mut self, revocation: Revocation) {
        self.0.retain(|other| other.target != revocation.target);
        self.0.push(revocation);
        self.0.sort_by(|a, b| a.target.cmp(&b.target));
    }

    /// Removes the revocations that `target` covers, and returns how many there were.
    pub fn lift(&mut self, target: &Target) -> usize {
        self.0.extract_if(.., |revocation| target.covers(&revocation.target)).count()
    }
}
