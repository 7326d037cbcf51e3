//! `usage.json`: how often each tool was called.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::file::{self, Spool};
use crate::{Error, Store};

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

    fn add_all(&mut self, more: &Self) {
        for (addon, server) in &more.servers {
            for (tool, count) in &server.tools {
                self.add(addon, tool, *count);
            }
        }
    }
}

impl Store {
    pub fn usage(&self) -> Result<Usage, Error> {
        self.usage_with(&self.usage_spool().files()?)
    }

    /// Adds to the stored counts, without waiting for any other process. The lock is on the addons'
    /// folder. While it is held, the counts go to a spool, which the next writer merges.
    pub(crate) fn add_usage(&self, more: &Usage) -> Result<(), Error> {
        let spool = self.usage_spool();
        let Some(_lock) = file::try_lock_folder(&self.addons_dir())? else {
            return spool.add(&serde_json::to_vec(more).unwrap_or_default());
        };
        let waiting = spool.files()?;
        let mut usage = self.usage_with(&waiting)?;
        usage.add_all(more);
        file::write_json(&self.usage_file(), &usage)?;
        for path in &waiting {
            // The counts are saved by now, so an error would have the caller add them again.
            let _ = file::remove_if_present(path);
        }
        Ok(())
    }

    fn usage_with(&self, waiting: &[PathBuf]) -> Result<Usage, Error> {
        let mut usage = read(&self.usage_file())?;
        for path in waiting {
            usage.add_all(&read(path)?);
        }
        Ok(usage)
    }

    fn usage_file(&self) -> PathBuf {
        self.addons_dir().join("usage.json")
    }

    fn usage_spool(&self) -> Spool {
        Spool(self.addons_dir().join("usage.waiting"))
    }
}

fn read(path: &Path) -> Result<Usage, Error> {
    let repair = "correct the file, or delete it to count from zero";
    Ok(file::read_json(path, repair)?.unwrap_or_default())
}
