//! A plugin's `plugin.toml`: commands that run as hooks and as tools.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;
use serde_json::Value;
use stockade_diagnostics::text;
use stockade_document::{Document, FromValue, Problem, Table, choices};
use stockade_permissions::{Permissions, PluginPermission};
use stockade_types::{ExtensionId, Globs, PluginName, template};

use crate::kind::wrong_kind;
use crate::risk::{self, Finding};
use crate::transport::{LocalCommand, Transport};

pub const FILE_NAME: &str = "plugin.toml";
const DEFAULT_TIMEOUT_MS: u64 = 5000;
const MAX_TIMEOUT_MS: u64 = 24 * 60 * 60 * 1000;
const MAX_TOOLS: usize = 10_000;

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

#[derive(Clone, PartialEq, Eq, Serialize)]
pub struct Command {
    /// The program and its arguments. There is always at least the program.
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
    /// Reads a manifest file, and returns its warnings too.
    pub fn parse(bytes: &[u8]) -> Result<(Self, Vec<Problem>), Problem> {
        let document = Document::toml(bytes)?;
        let mut root = document.root();
        if !root.has("plugin")
            && let Some(problem) = wrong_kind(&root)
        {
            return Err(problem);
        }
        let mut about = root.required_table("plugin")?;
        let mut trust = root.table_or_empty("trust")?;
        let mut permissions: Vec<PluginPermission> = trust.or_default("permissions")?;
        permissions.sort();
        permissions.dedup();
        let name = PluginName::from_manifest(&about.required_text("name")?)
            .map_err(|problem| about.locate("name", problem))?;
        let manifest = Self {
            name,
            version: about.required_text("version")?,
            description: about.or_default("description")?,
            author: about.or_default("author")?,
            declared_permissions: permissions,
            hooks: read_hooks(&root.table_or_empty("hooks")?)?,
            tools: read_tools(root.tables("tools")?)?,
        };
        trust.refuse_unknown()?;
        refuse_mistyped_hooks(&root)?;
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

    /// Reviews each of the plugin's commands, as an addon's command is reviewed.
    pub fn findings(&self) -> Vec<Finding> {
        let hook_commands = self.hooks.values().map(|hook| &hook.command);
        let tool_commands = self.tools.iter().map(|tool| &tool.command);
        let mut findings = Vec::new();
        for command in hook_commands.chain(tool_commands) {
            let transport = Transport::Stdio(command.to_local());
            findings.extend(risk::assess(&transport));
            findings.extend(risk::scan_for_malware(Some(&transport), None));
        }
        risk::sort(&mut findings);
        findings
    }
}

/// Other unknown tables only get a warning. But a blocking hook under a mistyped heading would
/// never run, and every call would pass unchecked.
fn refuse_mistyped_hooks(root: &Table<'_>) -> Result<(), Problem> {
    for key in root.unknown() {
        if text::closest(key, ["hooks"]).is_some() {
            let problem = Problem::new("unknown key").with_hint("did you mean `hooks`?");
            return Err(root.locate(key, problem));
        }
    }
    Ok(())
}

fn read_hooks(by_name: &Table<'_>) -> Result<BTreeMap<Hook, HookSpec>, Problem> {
    let mut hooks = BTreeMap::new();
    for name in by_name.keys() {
        let hook = Hook::parse(name).map_err(|problem| by_name.locate(name, problem))?;
        hooks.insert(hook, read_hook(hook, by_name.named_table(name)?)?);
    }
    Ok(hooks)
}

fn read_hook(hook: Hook, mut table: Table<'_>) -> Result<HookSpec, Problem> {
    let sees_calls = matches!(hook, Hook::PreToolCall | Hook::PostToolCall);
    let matcher = if sees_calls { table.or_default("matcher")? } else { Globs::default() };
    let command = Command::read(&mut table)?;
    if sees_calls {
        // Ignoring a mistyped `matcher` would show the hook calls that it was never meant to see.
        table.refuse_unknown()?;
    } else {
        table.warn_unknown();
    }
    Ok(HookSpec { command, matcher })
}

fn read_tools(tables: Vec<Table<'_>>) -> Result<Vec<ToolSpec>, Problem> {
    let mut tools: Vec<ToolSpec> = Vec::new();
    for mut table in tables {
        let name = table.required_text("name")?;
        if tools.len() == MAX_TOOLS || tools.iter().any(|tool| tool.name == name) {
            let message = format!("it is listed twice, or past the limit of {MAX_TOOLS} tools");
            return Err(table.locate("name", Problem::new(message)));
        }
        let input_schema = read_input_schema(&mut table)?;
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

fn read_input_schema(tool: &mut Table<'_>) -> Result<Value, Problem> {
    let mut schema = tool.table_or_empty("input_schema")?.to_json();
    if schema["type"].is_null() {
        schema["type"] = "object".into();
    }
    if schema["type"] != "object" {
        let problem = Problem::new("its `type` must be \"object\", or clients drop the tool");
        return Err(tool.locate("input_schema", problem));
    }
    Ok(schema)
}

impl Command {
    /// The command as a launch takes it. A plugin's words have no placeholders.
    pub fn to_local(&self) -> LocalCommand {
        let mut words = self.words.iter().map(|word| template::literal(word));
        LocalCommand::new(words.next().unwrap_or_default()).with_args(words.collect())
    }

    fn read(table: &mut Table<'_>) -> Result<Self, Problem> {
        let words = shlex::split(&table.required_text("command")?).unwrap_or_default();
        if words.first().is_none_or(String::is_empty) {
            let problem = Problem::new("has an unclosed quote, or no program")
                .with_hint("it is split as a shell would split it");
            return Err(table.locate("command", problem));
        }
        let timeout_ms = table.checked("timeout_ms", Problem::range_check(1..=MAX_TIMEOUT_MS))?;
        Ok(Self { words, timeout_ms: timeout_ms.unwrap_or(DEFAULT_TIMEOUT_MS) })
    }
}

/// Leaves out the arguments, which may hold a secret.
impl fmt::Debug for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Command")
            .field("program", &self.words.first())
            .field("timeout_ms", &self.timeout_ms)
            .finish_non_exhaustive()
    }
}
