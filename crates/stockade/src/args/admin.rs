//! `stockade config`, `policy`, `pack`, `log` and `secret`

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::NonEmptyStringValueParser;
use clap::{Args, Subcommand};
use stockade_ops::activity::Moment;

use super::shared::{Consent, Format, Tail};

#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum Config {
    /// Show a setting as it is in force, or all of them
    Get {
        /// Such as addons.policy
        key: Option<String>,
        #[command(flatten)]
        format: Format,
    },
    /// Change a setting. One that loosens a safeguard asks first
    Set {
        /// Such as addons.policy, or gateway.servers.NAME.redact
        key: String,
        /// A list is a,b or ["a", "b"]
        value: String,
        #[command(flatten)]
        consent: Consent,
    },
}

#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum Policy {
    /// An organisation's signed floor, registry and revocation feed
    #[command(subcommand)]
    Org(Org),
}

#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum Org {
    /// Print the organisation's public key, making the pair on first use
    Key {
        #[arg(long, value_parser = NonEmptyStringValueParser::new())]
        org: String,
        #[command(flatten)]
        format: Format,
    },
    /// Sign a policy (TOML), a registry or a list of revocations (JSON)
    Sign(Sign),
    /// Check a signed policy, feed or registry, and that its key is trusted
    Verify {
        file: PathBuf,
        #[command(flatten)]
        format: Format,
    },
    /// Trust a public key
    Trust {
        #[arg(required_unless_present = "list", conflicts_with = "list")]
        key: Option<String>,
        /// Whose key it is
        #[arg(long, default_value = "")]
        org: String,
        /// Show the trusted keys instead
        #[arg(long)]
        list: bool,
        #[command(flatten)]
        consent: Consent,
        #[command(flatten)]
        format: Format,
    },
    /// Stop trusting a public key
    Untrust {
        key: String,
        /// Accepted for scripts' sake. This only narrows, so nothing is asked.
        #[arg(short, long, hide = true)]
        yes: bool,
    },
    /// Put a signed policy or revocation feed in force
    Install {
        file: PathBuf,
        /// Trust the key that signed it, too
        #[arg(long)]
        trust: bool,
        #[command(flatten)]
        consent: Consent,
    },
    /// Remove the signed policy and the feed
    Uninstall(Consent),
    /// Fetch the revocation feed
    Sync {
        /// A URL or a file [default: the policy's `revocations.feed`]
        from: Option<String>,
    },
    /// Show the floors, the feed and the trusted keys, and what they do to each addon
    #[command(alias = "explain", after_help = POLICY_EXAMPLE)]
    Status {
        /// Explain what this policy would do instead, signed or plain TOML. Nothing is changed
        file: Option<PathBuf>,
        #[arg(long = "file", alias = "policy", hide = true, conflicts_with = "file")]
        named_file: Option<PathBuf>,
        #[command(flatten)]
        format: Format,
    },
}

const POLICY_EXAMPLE: &str = "A policy may have these, among others:

  [addons]
  policy = \"allowlist\"
  allowlist = [\"npm:PKG\", \"https://HOST/PATH\", \"github:OWNER/REPO#REF\", \"sha256:HEX\"]
  allowed_read = [\"~/docs\"]
  allowed_write = [\"{workspace}\"]
  denied_paths = [\"~/customers\"]
  allowed_sockets = [\"/run/postgresql\"]
  forbid_outside_servers = true

  [tools]
  deny = [\"drop_*\", \"npm:PKG__delete_*\"]
  ask = [\"@destructive\"]";

#[derive(Args)]
pub(crate) struct Sign {
    pub(crate) file: PathBuf,
    #[arg(long, value_parser = NonEmptyStringValueParser::new())]
    pub(crate) org: String,
    /// A policy's own version label
    #[arg(long, value_name = "VERSION", default_value = "1")]
    pub(crate) policy_version: String,
    /// How long a feed counts as fresh
    #[arg(long, value_name = "DURATION", default_value = "7d", value_parser = humantime::parse_duration)]
    pub(crate) valid_for: Duration,
    /// [default: FILE's name with .signed.json, or with .sig added for a registry]
    #[arg(short, long, alias = "output", value_name = "FILE")]
    pub(crate) out: Option<PathBuf>,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum Pack {
    /// Build and sign a pack from an addon's manifest, or from a folder of skills
    Build {
        #[arg(default_value = ".")]
        path: PathBuf,
        /// @namespace/name; for an addon, @namespace is enough
        #[arg(long, alias = "namespace")]
        name: String,
        /// [default: the manifest's]
        #[arg(long)]
        version: Option<String>,
        #[arg(long)]
        description: Option<String>,
        /// A signing key's file [default: your own, made on first use]
        #[arg(long, value_name = "FILE")]
        key: Option<PathBuf>,
        /// [default: NAME-VERSION.ctxpkg]
        #[arg(short, long, alias = "output", value_name = "FILE")]
        out: Option<PathBuf>,
    },
    /// Add built packs to a registry that any static web server can host
    Publish {
        #[arg(required = true)]
        packs: Vec<PathBuf>,
        /// The registry's folder
        #[arg(long, value_name = "DIR")]
        to: PathBuf,
    },
    /// Forget a publisher's pinned key, so that the next one seen is pinned
    Unpin {
        /// Such as @acme
        publisher: String,
        #[command(flatten)]
        consent: Consent,
    },
}

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true)]
pub(crate) struct Log {
    #[command(subcommand)]
    pub(crate) command: Option<LogCommand>,
    /// Only this addon's records
    #[arg(long, value_name = "NAME")]
    pub(crate) addon: Option<String>,
    /// Only this kind, such as install, grant, launch or call
    #[arg(long, value_name = "KIND")]
    pub(crate) event: Option<String>,
    /// Only this session's records; the start of its id is enough
    #[arg(long, value_name = "ID")]
    pub(crate) session: Option<String>,
    /// Only from then on: today, yesterday, 09:00, 2h, 3d or, in UTC, 2026-12-01 or 2026-12-01T09:00:00
    #[arg(long, value_name = "WHEN")]
    pub(crate) since: Option<Moment>,
    #[command(flatten)]
    pub(crate) tail: Tail,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum LogCommand {
    /// Check that no record was edited or removed
    Verify(Format),
}

#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum Secret {
    /// Store a secret, typed at a prompt or read from standard input
    Set {
        #[command(flatten)]
        which: SecretName,
        /// Keep it in a private file, even where there is a keyring
        #[arg(long)]
        file: bool,
        /// Caught here, since an error about it would print it
        #[arg(hide = true, allow_hyphen_values = true)]
        value: Option<std::ffi::OsString>,
    },
    /// List the stored secrets, and the addons that use them
    #[command(alias = "ls")]
    List(Format),
    /// Delete a stored secret
    #[command(alias = "rm")]
    Remove {
        #[command(flatten)]
        which: SecretName,
        #[command(flatten)]
        consent: Consent,
    },
}

#[derive(Args)]
pub(crate) struct SecretName {
    /// Also the variable that an addon finds it in
    pub(crate) name: String,
    /// This addon's own, which it gets in place of a shared one of that name
    #[arg(long, value_name = "ADDON")]
    pub(crate) addon: Option<String>,
}
