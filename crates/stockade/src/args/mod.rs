//! The command line.

pub(crate) mod addon;
pub(crate) mod admin;
pub(crate) mod console;
pub(crate) mod oracle;
pub(crate) mod plugin;

use std::ffi::OsString;
use std::path::PathBuf;

use clap::builder::TypedValueParser;
use clap::{Args, Parser, Subcommand};

/// Run an AI agent's extensions without trusting them.
#[derive(Parser)]
#[command(name = "stockade", version, after_help = "New here? Run `stockade try`.")]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
}

// Building every command's arguments would add a tenth to a launch. When they are deferred, a doc
// comment on a flattened struct would replace the command's own.
#[derive(Subcommand)]
#[command(defer = true)]
#[allow(clippy::large_enum_variant, reason = "there is only ever one")]
pub(crate) enum Command {
    /// Run an addon confined and leave nothing installed, or watch the sandbox at work
    Try(Try),
    /// Confine the servers that your MCP clients already have
    Import(Import),
    /// Add an entry for the gateway to a client's config
    Connect(Target),
    /// Put back a client's config as it was before `import` and `connect`
    Disconnect(Target),
    /// Install and manage MCP servers
    #[command(subcommand)]
    Addon(addon::Addon),
    /// Install and manage hook and tool commands
    #[command(subcommand, alias = "plugins")]
    Plugin(plugin::Plugin),
    /// Run and manage yes/no questions about files
    #[command(subcommand, alias = "oracles")]
    Oracle(oracle::Oracle),
    /// Add, and publish, sources of oracles
    #[command(subcommand)]
    Marketplace(oracle::Marketplace),
    /// Hold locked files, and decide what agents may ask about them
    Console(console::Console),
    /// Ask the console about a locked file, as an agent would
    Ask(console::Ask),
    /// Serve every tool to an MCP client, on standard input and output
    Serve(Serve),
    /// List the tools that the gateway serves
    Tools {
        #[command(flatten)]
        scope: Scope,
        #[command(flatten)]
        format: Format,
    },
    /// Call a tool through the gateway
    Call(Call),
    /// Run any command in the addon sandbox
    Run(Run),
    /// Keep the keys that addons use
    #[command(subcommand, alias = "secrets")]
    Secret(admin::Secret),
    /// Read and change settings
    #[command(subcommand)]
    Config(admin::Config),
    /// Work under an organisation's policy, or issue one
    #[command(subcommand)]
    Policy(admin::Policy),
    /// Build and publish packs
    #[command(subcommand)]
    Pack(admin::Pack),
    /// Show or verify the audit log
    Log(admin::Log),
    /// Show what this machine can enforce, and check the set-up
    Doctor(Format),
    /// Print the script that completes commands and installed names
    #[command(after_help = "In ~/.bashrc or ~/.zshrc: source <(stockade completions SHELL)")]
    Completions {
        #[arg(value_parser = ["bash", "zsh", "fish", "elvish", "powershell"])]
        shell: String,
    },
    /// Print the manual page, for `man -l -`
    Man,
    /// The server that `try` and `doctor` confine
    #[command(hide = true)]
    Canary {
        #[arg(long)]
        linger: bool,
    },
}

#[derive(Args, Clone, Copy, Default)]
pub(crate) struct Format {
    /// Print the result as JSON
    #[arg(long)]
    pub(crate) json: bool,
}

#[derive(Args, Clone, Copy, Default)]
pub(crate) struct Consent {
    /// Agree without being asked
    #[arg(short, long)]
    pub(crate) yes: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Grants")]
pub(crate) struct GrantFlags {
    /// Let it read this file or folder
    #[arg(long, value_name = "PATH")]
    pub(crate) allow_read: Vec<PathBuf>,
    /// Let it read and write this file or folder
    #[arg(long, value_name = "PATH")]
    pub(crate) allow_write: Vec<PathBuf>,
    /// Let it reach this name, *.name or address, on port 443 unless given; or `public`
    #[arg(long, value_name = "HOST[:PORT]")]
    pub(crate) allow_host: Vec<String>,
    /// Let it reach any address, localhost and the LAN included
    #[arg(long, overrides_with = "allow_net")]
    pub(crate) allow_net: bool,
    /// Pass it this variable from Stockade's environment
    #[arg(long, value_name = "NAME")]
    pub(crate) allow_env: Vec<String>,
    /// Give it this stored secret; with @HOST, only that host gets the real value
    #[arg(long, value_name = "NAME[@HOST]")]
    pub(crate) secret: Vec<String>,
}

// What every command that downloads has in common.
#[derive(Args, Clone, Default)]
pub(crate) struct Fetching {
    /// Let package scripts and source builds run, confined and without your logins
    #[arg(long)]
    pub(crate) allow_scripts: bool,
    /// Go on despite a malware finding
    #[arg(long)]
    pub(crate) force: bool,
    /// The hosted registry of packs [default: CTXPKG_REGISTRY, or else the public one]
    #[arg(long, value_name = "URL")]
    pub(crate) registry: Option<String>,
    #[command(flatten)]
    pub(crate) consent: Consent,
    #[command(flatten)]
    pub(crate) format: Format,
}

// What `add` and `try` have in common.
#[derive(Args)]
pub(crate) struct Choice {
    /// A registry name, npm:PKG[@VERSION], pypi:PKG[==VERSION], mcp:NAME[@VERSION],
    /// @namespace/pack, a URL, a manifest or its folder, a server.json or a .mcpb
    pub(crate) source: Option<String>,
    /// The addon's name, which prefixes its tools
    #[arg(long)]
    pub(crate) name: Option<String>,
    /// Set a variable for it, to exactly this text
    #[arg(long, value_name = "NAME=VALUE")]
    pub(crate) env: Vec<String>,
    /// Answer what a server.json or a bundle asks
    #[arg(long, value_name = "NAME=VALUE")]
    pub(crate) input: Vec<String>,
    /// Which of the package's commands to run, if it has several
    #[arg(long, value_name = "COMMAND")]
    pub(crate) bin: Option<String>,
    /// Send this header to a remote server
    #[arg(long, value_name = "NAME: VALUE")]
    pub(crate) header: Vec<String>,
    /// Also trust these PEM certificates, for this remote server alone
    #[arg(long, value_name = "FILE")]
    pub(crate) ca_file: Option<PathBuf>,
    /// Let it have your client's model write for it
    #[arg(long)]
    pub(crate) allow_sampling: bool,
    #[command(flatten)]
    pub(crate) fetching: Fetching,
    /// The server's arguments; without SOURCE, the local command to confine
    #[arg(last = true, value_name = "ARGS")]
    pub(crate) rest: Vec<String>,
    #[command(flatten)]
    pub(crate) grants: GrantFlags,
}

#[derive(Args)]
pub(crate) struct Try {
    /// Call this tool, instead of listing them
    #[arg(long, value_name = "TOOL")]
    pub(crate) call: Option<String>,
    /// The call's arguments, as a JSON object
    #[arg(long, value_name = "JSON", requires = "call")]
    pub(crate) args: Option<String>,
    #[command(flatten)]
    pub(crate) choice: Choice,
}

#[derive(Args)]
pub(crate) struct Scope {
    /// Use this addon or plugin alone, with its tools' own names
    #[arg(long, value_name = "NAME")]
    pub(crate) only: Option<String>,
    /// The folder that {workspace} stands for [default: the current one]
    #[arg(long, value_name = "DIR", value_parser = clap::builder::OsStringValueParser::new().map(PathBuf::from))]
    pub(crate) workspace: Option<PathBuf>,
}

#[derive(Args)]
pub(crate) struct Serve {
    #[command(flatten)]
    pub(crate) scope: Scope,
    /// Offer two tools, to find and to call, in place of all
    #[arg(long)]
    pub(crate) search: bool,
    /// Serve /mcp over HTTP instead: a port on loopback, or HOST:PORT
    #[arg(long, value_name = "ADDR")]
    pub(crate) http: Option<String>,
    /// The file that holds the bearer token [default: one that is generated and kept private]
    #[arg(long, value_name = "FILE", requires = "http")]
    pub(crate) auth_token_file: Option<PathBuf>,
    /// Ask for no token; on loopback only
    #[arg(long, requires = "http", conflicts_with = "auth_token_file")]
    pub(crate) no_auth: bool,
    /// A further name that requests may give as their Host
    #[arg(long, value_name = "NAME", requires = "http")]
    pub(crate) http_host: Vec<String>,
}

#[derive(Args)]
pub(crate) struct Call {
    /// Its name, as `stockade tools` shows it
    pub(crate) tool: String,
    /// One JSON object, or key=value pairs that are typed by the tool's schema
    #[arg(value_name = "JSON | KEY=VALUE")]
    pub(crate) arguments: Vec<String>,
    #[command(flatten)]
    pub(crate) scope: Scope,
    #[command(flatten)]
    pub(crate) format: Format,
}

#[derive(Args)]
#[command(after_help = "Exits with the command's status; with 125 if Stockade fails, 126 if the \
    command cannot be executed and 127 if it is not found.")]
pub(crate) struct Run {
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    pub(crate) command: Vec<OsString>,
    #[command(flatten)]
    pub(crate) grants: GrantFlags,
}

#[derive(Args)]
pub(crate) struct Tail {
    /// Show only the last N lines
    #[arg(short = 'n', long, value_name = "N")]
    pub(crate) lines: Option<usize>,
    /// Keep showing new lines
    #[arg(short, long)]
    pub(crate) follow: bool,
    #[command(flatten)]
    pub(crate) format: Format,
}

#[derive(Args)]
pub(crate) struct Import {
    /// One client, or one config file [default: every client's, for you and this project]
    #[arg(value_name = "CLIENT | FILE")]
    pub(crate) client: Option<String>,
    /// Show the plan, and run and write nothing
    #[arg(long)]
    pub(crate) dry_run: bool,
    /// Write one entry that serves every addon, instead of one for each server
    #[arg(long)]
    pub(crate) merge: bool,
    /// Let package scripts and source builds run, confined and without your logins
    #[arg(long)]
    pub(crate) allow_scripts: bool,
    #[command(flatten)]
    pub(crate) consent: Consent,
    #[command(flatten)]
    pub(crate) format: Format,
}

#[derive(Args)]
pub(crate) struct Target {
    /// claude-code, claude-desktop, cursor, vscode, windsurf, devin, zed, codex, gemini or opencode; or a config file
    #[arg(value_name = "CLIENT | FILE")]
    pub(crate) client: String,
    /// Accepted for scripts' sake. Nothing is granted, so nothing is asked.
    #[arg(short, long, hide = true)]
    pub(crate) yes: bool,
    #[command(flatten)]
    pub(crate) format: Format,
}
