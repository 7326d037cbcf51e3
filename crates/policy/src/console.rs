//! The `[console]` table of the config.

use serde::Serialize;
use stockade_document::{Problem, Table, choices};
use stockade_types::{ByteSize, check_name};

const SECONDS_PER_DAY: u64 = 24 * 60 * 60;

choices! {
    /// When a plan's answers leave, from the loosest.
    Release { Steps = "steps", Deadline = "deadline" }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct ConsoleSettings {
    /// Where agents find the console. Empty for a place in the data folder.
    pub socket: String,
    /// The accounts that may ask besides the console's own, by name or number.
    pub agents: Vec<String>,
    /// 1 or 2 where the agent's account can read the console's window.
    pub security_level: u64,
    pub release: Release,
    pub max_plugins_per_handle: u64,
    pub max_answers_per_file: u64,
    pub max_object_bytes: ByteSize,
    pub handle_ttl_secs: u64,
    pub approval_timeout_secs: u64,
    #[serde(skip)]
    pub sources: Vec<Source>,
}

/// A folder of locked files.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Source {
    pub name: String,
    /// Absolute.
    pub path: String,
    pub production: bool,
}

impl Default for ConsoleSettings {
    fn default() -> Self {
        Self {
            socket: String::new(),
            agents: Vec::new(),
            security_level: 0,
            release: Release::Steps,
            max_plugins_per_handle: 16,
            max_answers_per_file: 64,
            max_object_bytes: ByteSize(50 << 20),
            handle_ttl_secs: 30 * 60,
            approval_timeout_secs: 10 * 60,
            sources: Vec::new(),
        }
    }
}

impl ConsoleSettings {
    pub(crate) fn read(mut table: Table<'_>) -> Result<Self, Problem> {
        let mut settings = Self::default();
        for (key, value, range) in [
            ("security_level", &mut settings.security_level, 0..=2),
            ("max_plugins_per_handle", &mut settings.max_plugins_per_handle, 1..=64),
            ("max_answers_per_file", &mut settings.max_answers_per_file, 1..=1_000_000),
            ("handle_ttl_secs", &mut settings.handle_ttl_secs, 1..=SECONDS_PER_DAY),
            ("approval_timeout_secs", &mut settings.approval_timeout_secs, 1..=SECONDS_PER_DAY),
        ] {
            *value = table.checked(key, Problem::range_check(range))?.unwrap_or(*value);
        }
        let check_socket =
            |path: &String| if path.is_empty() { Ok(()) } else { check_absolute(path) };
        settings.socket = table.checked("socket", check_socket)?.unwrap_or_default();
        settings.agents = table.or_default("agents")?;
        settings.release = table.optional("release")?.unwrap_or(settings.release);
        settings.max_object_bytes =
            table.optional("max_object_bytes")?.unwrap_or(settings.max_object_bytes);
        for mut source in table.tables("sources")? {
            let name =
                source.required_checked("name", |name: &String| match settings.source(name) {
                    Some(_) => Err(Problem::new("an earlier source has this name")),
                    None => check_name(name),
                })?;
            let path = source.required_checked("path", |path: &String| check_absolute(path))?;
            settings.sources.push(Source {
                name,
                path,
                production: source.or_default("production")?,
            });
            source.refuse_unknown()?;
        }
        table.refuse_unknown()?;
        Ok(settings)
    }

    pub fn source(&self, name: &str) -> Option<&Source> {
        self.sources.iter().find(|source| source.name == name)
    }

    pub fn is_configured(&self) -> bool {
        !self.socket.is_empty() || !self.sources.is_empty()
    }
}

fn check_absolute(path: &str) -> Result<(), Problem> {
    if path.starts_with('/') || path.starts_with("~/") {
        Ok(())
    } else {
        Err(Problem::new("must start with `/` or `~/`"))
    }
}
