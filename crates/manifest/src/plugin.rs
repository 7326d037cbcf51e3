//! A plugin's `plugin.toml`: commands that run as hooks and as tools.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Value, json};
use stockade_document::{Document, FromValue, Problem, Table, choices};
use stockade_permissions::{Permissions, PluginPermission};
use stockade_types::{ExtensionId, Globs, PluginName, template};

use crate::kind::other_kind;
use crate::risk::{self, Finding};
use crate::transport::{LocalCommand, Transport};

pub const FILE_NAME: &str = "plugin.toml";
const DEFAULT_TIMEOUT_MS: u64 = 5000;
const LONGEST_TIMEOUT_MS: u64 = 24 * 60 * 60 * 1000;
const MOST_TOOLS: usize = 10_000;

choices! {
    Hook {
        OnSessionStart = "on_session_start",
        OnSessionEnd = "on_session_end",
        PreRead = "pre_read",
        PreToolCall = "pre_tool_call",
        PostToolCall = "post_tool_call",
        PostCompress = "post_compress",
        OnKnowledgeUpdate = "on_knowledge_update",
    }
}

impl Hook {
    pub const ALL: [Self; 7] = [
        Self::OnSessionStart,
        Self::OnSessionEnd,
        Self::PreRead,
        Self::PreToolCall,
        Self::PostToolCall,
        Self::PostCompress,
        Self::OnKnowledgeUpdate,
    ];

    pub fn parse(name: &str) -> Result<Self, Problem> {
        Self::from_value(&name.into())
    }

    pub fn describe(self) -> &'static str {
        match self {
            Self::OnSessionStart => "runs when the gateway starts",
            Self::OnSessionEnd => "runs when the gateway stops",
            Self::PreRead => "sees the address of each resource that a client asks for",
            Self::PreToolCall => "sees tool calls with their arguments, and can block them",
            Self::PostToolCall => "sees tool calls with their arguments and results",
            Self::PostCompress | Self::OnKnowledgeUpdate => {
                "has no event in Stockade; only `plugin fire` runs it"
            }
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct PluginManifest {
    pub name: PluginName,
    pub version: String,
    pub description: String,
    pub author: String,
    #[serde(rename = "permissions")]
    pub declared_permissions: Vec<PluginPermission>,
    pub hooks: BTreeMap<Hook, HookSpec>,
    pub tools: Vec<ToolSpec>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Command {
    /// Never empty.
    #[serde(rename = "command")]
    pub words: Vec<String>,
    pub timeout_ms: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct HookSpec {
    #[serde(flatten)]
    pub command: Command,
    pub matcher: Globs,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    #[serde(flatten)]
    pub command: Command,
    pub input_schema: Value,
}

impl PluginManifest {
    /// Returns its warnings too.
    pub fn parse(bytes: &[u8]) -> Result<(Self, Vec<Problem>), Problem> {
        let document = Document::toml(bytes)?;
        let mut root = document.root();
        if let Some(other) = other_kind(&root).filter(|_| !root.has("plugin")) {
            return Err(other);
        }
        let mut about = root.table("plugin")?.ok_or_else(|| root.missing("plugin"))?;
        let mut trust = root.table_or_empty("trust")?;
        let mut permissions: Vec<PluginPermission> = trust.or_default("permissions")?;
        permissions.sort();
        permissions.dedup();
        let name = PluginName::from_manifest(&filled(&mut about, "name")?)
            .map_err(|problem| about.locate("name", problem))?;
        let manifest = Self {
            name,
            version: filled(&mut about, "version")?,
            description: about.or_default("description")?,
            author: about.or_default("author")?,
            declared_permissions: permissions,
            hooks: read_hooks(&root.table_or_empty("hooks")?)?,
            tools: read_tools(root.tables("tools")?)?,
        };
        trust.refuse_unknown()?;
        // A guard under a mistyped heading would never run, and nothing would say so.
        if let Some(typed) =
            root.unknown().find(|key| stockade_diagnostics::text::closest(key, ["hooks"]).is_some())
        {
            return Err(
                root.locate(typed, Problem::new("unknown key").with_hint("did you mean `hooks`?"))
            );
        }
        about.warn_unknown();
        root.warn_unknown();
        Ok((manifest, document.into_warnings()))
    }

    /// What the plugin may do when it is confined.
    pub fn permissions(&self) -> Permissions {
        PluginPermission::combine(&self.declared_permissions)
    }

    pub fn id(&self) -> ExtensionId {
        ExtensionId::Plugin(self.name.clone())
    }

    /// The same review that an addon's command gets, of each of its commands.
    pub fn findings(&self) -> Vec<Finding> {
        let commands = self
            .hooks
            .values()
            .map(|hook| &hook.command)
            .chain(self.tools.iter().map(|tool| &tool.command));
        let mut findings = Vec::new();
        for command in commands {
            let transport = Transport::Stdio(command.to_local());
            findings.extend(risk::assess(&transport));
            findings.extend(risk::scan_for_malware(Some(&transport), None));
        }
        risk::sort(&mut findings);
        findings
    }
}

pub(crate) fn filled(table: &mut Table<'_>, key: &'static str) -> Result<String, Problem> {
    let text: String = table.required(key)?;
    if text.trim().is_empty() {
        Err(table.locate(key, Problem::new("must not be empty")))
    } else {
        Ok(text)
    }
}

fn read_hooks(by_name: &Table<'_>) -> Result<BTreeMap<Hook, HookSpec>, Problem> {
    let read = |name| {
        let hook = Hook::parse(name).map_err(|problem| by_name.locate(name, problem))?;
        let mut table = by_name.named_table(name)?;
        let sees_calls = matches!(hook, Hook::PreToolCall | Hook::PostToolCall);
        let matcher = if sees_calls { table.or_default("matcher")? } else { Globs::default() };
        let command = Command::read(&mut table)?;
        // An ignored `matcher` would show it calls that its author never meant it to see.
        if sees_calls {
            table.refuse_unknown()?
        } else {
            table.warn_unknown()
        }
        Ok((hook, HookSpec { command, matcher }))
    };
    by_name.keys().map(read).collect()
}

fn read_tools(tables: Vec<Table<'_>>) -> Result<Vec<ToolSpec>, Problem> {
    let mut tools: Vec<ToolSpec> = Vec::new();
    for mut table in tables {
        let name = filled(&mut table, "name")?;
        if tools.len() == MOST_TOOLS || tools.iter().any(|tool| tool.name == name) {
            let problem = Problem::new(format!(
                "it is listed twice, or past the limit of {MOST_TOOLS} tools"
            ));
            return Err(table.locate("name", problem));
        }
        let mut input_schema =
            table.table("input_schema")?.map_or_else(|| json!({}), |schema| schema.to_json());
        if input_schema["type"].is_null() {
            input_schema["type"] = "object".into();
        }
        if input_schema["type"] != "object" {
            let problem = Problem::new("its `type` must be \"object\", or clients drop the tool");
            return Err(table.locate("input_schema", problem));
        }
        tools.push(ToolSpec {
            name,
            description: table.or_default("description")?,
            command: Command::read(&mut table)?,
            input_schema,
        });
        table.warn_unknown();
    }
    Ok(tools)
}

impl Command {
    /// The command as a launch takes it. A plugin's words have no placeholders.
    pub fn to_local(&self) -> LocalCommand {
        let mut words = self.words.iter().map(|word| template::literal(word));
        LocalCommand::new(words.next().unwrap_or_default()).with_args(words.collect())
    }

    fn read(table: &mut Table<'_>) -> Result<Self, Problem> {
        let words = shlex::split(&filled(table, "command")?)
            .filter(|words| words.first().is_some_and(|w| !w.is_empty()));
        let unclosed = Problem::new("has an unclosed quote, or no program")
            .with_hint("it is split as a shell would split it");
        let words = words.ok_or_else(|| table.locate("command", unclosed))?;
        let timeout_ms =
            table.checked("timeout_ms", Problem::unless_within(1..=LONGEST_TIMEOUT_MS))?;
        Ok(Self { words, timeout_ms: timeout_ms.unwrap_or(DEFAULT_TIMEOUT_MS) })
    }
}
