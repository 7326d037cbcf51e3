//! Each addon's tool definitions, recorded so that listing them starts nothing.
//!
//! A record is named after its entry's fingerprint. An edited entry therefore has none, and a
//! new one can be written before the config switches to it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use stockade_policy::config::check_format;
use stockade_policy::server::Server;

use crate::{Error, Store, file};

const FORMAT_VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
struct ToolRecord<T> {
    format_version: u64,
    tools: Vec<T>,
}

impl Store {
    pub fn recorded_tools(&self, server: &Server) -> Result<Option<Vec<Box<RawValue>>>, Error> {
        let path = self.tool_record_file(server);
        let repair = "delete the file, and the addon's tools are listed afresh";
        let Some(record) = file::read_json::<ToolRecord<_>>(&path, repair)? else {
            return Ok(None);
        };
        check_format(record.format_version, FORMAT_VERSION).map_err(Error::invalid(&path))?;
        Ok(Some(record.tools))
    }

    pub fn record_tools(&self, server: &Server, tools: Vec<&RawValue>) -> Result<(), Error> {
        let record = ToolRecord { format_version: FORMAT_VERSION, tools };
        file::write_json(&self.tool_record_file(server), &record)
    }

    pub fn tool_record_file(&self, server: &Server) -> PathBuf {
        self.tool_records_root().join(&server.name).join(server.fingerprint() + ".json")
    }

    pub fn tool_records_root(&self) -> PathBuf {
        self.addons_dir().join("tools")
    }
}
