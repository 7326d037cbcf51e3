//! Runs an oracle on a file of the user's own, without a console.

use std::path::Path;

use stockade_launch::oracle::{Oracle, OracleOutcome};
use stockade_manifest::oracle::{InputValues, OracleManifest};
use stockade_policy::rules::Rules;
use stockade_store::{Error as StoreError, file};

use super::info::{catalog, typed_folder};
use crate::context::Ops;
use crate::error::Error;

pub struct LocalRun {
    rules: Rules,
    oracle: Oracle,
    content: Vec<u8>,
}

impl LocalRun {
    /// `typed` is an oracle's name or a folder.
    pub fn prepare(ops: &Ops, typed: &str, path: &Path) -> Result<Self, Error> {
        let rules = ops.rules()?;
        let oracle = match typed_folder(ops, typed) {
            Some(folder) => Oracle::read(&folder)?,
            None => catalog(ops.user()).get(typed)?,
        };
        oracle.admit(ops.user(), &rules)?;
        let content = match file::read(path, rules.config.console.max_object_bytes.0) {
            Err(error @ StoreError::Invalid { .. }) => {
                return Err(Error::OracleFileTooLarge(error));
            }
            read => read?,
        };
        if !oracle.origin.is_official() {
            let origin = oracle.origin.label();
            ops.warn(&format!("`{origin}/{}` is unofficial", oracle.manifest.name));
        }
        Ok(Self { rules, oracle, content })
    }

    pub fn manifest(&self) -> &OracleManifest {
        &self.oracle.manifest
    }

    pub fn is_official(&self) -> bool {
        self.oracle.origin.is_official()
    }

    /// `values` has a value for each of the manifest's inputs.
    pub fn run(&self, ops: &Ops, values: &InputValues) -> Result<OracleOutcome, Error> {
        Ok(self.oracle.run(ops.user(), &self.rules, &self.content, values, None)?)
    }
}
