//! `usage.json`: how often each tool was called.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{Error, Store, file};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Usage {
    pub servers: BTreeMap<String, ServerUsage>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ServerUsage {
    pub calls: u64,
    pub errors: u64,
    pub tools: BTreeMap<String, Count>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Count {
    pub calls: u64,
    pub errors: u64,
}

impl Usage {
    pub(crate) fn add(&mut self, addon: &str, tool: &str, more: Count) {
        let server = self.servers.entry(addon.to_owned()).or_default();
        server.calls = server.calls.saturating_add(more.calls);
        server.errors = server.errors.saturating_add(more.errors);
        let tool = server.tools.entry(tool.to_owned()).or_default();
        tool.calls = tool.calls.saturating_add(more.calls);
        tool.errors = tool.errors.saturating_add(more.errors);
    }
}

impl Store {
    pub fn usage(&self) -> Result<Usage, Error> {
        let repair = "correct the file, or delete it to count from zero";
        Ok(file::read_json(&self.usage_file(), repair)?.unwrap_or_default())
    }

    /// Adds to the stored counts. This locks the addons' folder instead of taking the write lock,
    /// so that a gateway does not wait for an install.
    pub(crate) fn add_usage(&self, more: &Usage) -> Result<(), Error> {
        let folder = self.addons_dir();
        file::create_private_dir(&folder)?;
        let lock = File::open(&folder).map_err(Error::io("lock", &folder))?;
        lock.lock().map_err(Error::io("lock", &folder))?;
        let mut usage = self.usage()?;
        for (addon, server) in &more.servers {
            for (tool, count) in &server.tools {
                usage.add(addon, tool, *count);
            }
        }
        file::write_json(&self.usage_file(), &usage)
    }

    fn usage_file(&self) -> PathBuf {
        self.addons_dir().join("usage.json")
    }
}
