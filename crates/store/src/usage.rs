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
        let tool = server.tools.entry(tool.to_owned()).or_default();
        for (calls, errors) in
            [(&mut server.calls, &mut server.errors), (&mut tool.calls, &mut tool.errors)]
        {
            *calls = calls.saturating_add(more.calls);
            *errors = errors.saturating_add(more.errors);
        }
    }
}

impl Store {
    pub fn usage(&self) -> Result<Usage, Error> {
        let repair = "correct the file, or delete it to count from zero";
        Ok(file::read_json(&self.usage_file(), repair)?.unwrap_or_default())
    }

    /// Has a lock of its own, so that gateways do not wait for installs.
    pub(crate) fn add_usage(&self, more: &Usage) -> Result<(), Error> {
        let folder = self.addons_dir();
        file::create_private_dir(&folder)?;
        let _locked = File::open(&folder)
            .and_then(|f| f.lock().map(|()| f))
            .map_err(Error::io("lock", &folder))?;
        let mut usage = self.usage()?;
        for (addon, server) in &more.servers {
            server.tools.iter().for_each(|(tool, count)| usage.add(addon, tool, *count));
        }
        file::write_json(&self.usage_file(), &usage)
    }

    fn usage_file(&self) -> PathBuf {
        self.addons_dir().join("usage.json")
    }
}
