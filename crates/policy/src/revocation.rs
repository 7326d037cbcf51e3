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

impl Revocations {
    pub fn parse(bytes: &[u8]) -> Result<Self, Problem> {
        let document = Document::json(bytes)?;
        let mut root = document.root();
        let by_name = root.table("revocations")?.ok_or_else(|| root.missing("revocations"))?;
        let revocations = Self::read(&by_name)?;
        root.refuse_unknown()?;
        Ok(revocations)
    }

    pub(crate) fn read(by_name: &Table<'_>) -> Result<Self, Problem> {
        let mut all = Vec::new();
        for name in by_name.keys() {
            let named = name.parse::<Target>().map_err(|problem| by_name.locate(name, problem))?;
            let mut first = by_name.named_table(name)?;
            let further = first.tables("also")?;
            for mut table in [first].into_iter().chain(further) {
                let target = named
                    .clone()
                    .at(table.optional("version")?)
                    .map_err(|problem| table.locate("version", problem))?;
                let reason = table.optional("reason")?.unwrap_or_else(|| DEFAULT_REASON.to_owned());
                table.refuse_unknown()?;
                all.push(Revocation { target, reason });
            }
        }
        Ok(Self(all))
    }

    /// The value of the `revocations` key.
    pub fn to_json(&self) -> Value {
        let mut by_name = Map::new();
        for Revocation { target, reason } in &self.0 {
            let mut entry = json!({ "reason": reason });
            if let Some(version) = &target.version {
                entry["version"] = version.as_str().into();
            }
            match by_name.get_mut(target.name.as_str()) {
                None => drop(by_name.insert(target.name.to_string(), entry)),
                Some(first) => match &mut first["also"] {
                    Value::Array(further) => further.push(entry),
                    absent => *absent = json!([entry]),
                },
            }
        }
        by_name.into()
    }

    pub fn add(&mut self, revocation: Revocation) {
        self.0.retain(|old| old.target != revocation.target);
        self.0.push(revocation);
        self.0.sort_by(|a, b| a.target.cmp(&b.target));
    }

    /// Lifts one version, or all of a name's. Returns how many that was.
    pub fn lift(&mut self, target: &Target) -> usize {
        self.0.extract_if(.., |revocation| target.covers(&revocation.target)).count()
    }
}
