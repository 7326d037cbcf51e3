//! `stockade oracle …` and `stockade marketplace …`

use std::path::PathBuf;

use clap::{Args, Subcommand};

use super::shared::{Consent, Format};

#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum Oracle {
    /// List the oracles and their questions, and what to ask first about a type of file
    #[command(alias = "ls")]
    List {
        /// Words that an oracle must all have, in its name, its question or its answers
        words: Vec<String>,
        /// A media type or an extension, such as application/pdf or xlsx
        #[arg(long = "type", alias = "media-type", value_name = "TYPE")]
        file_type: Option<String>,
        #[command(flatten)]
        format: Format,
    },
    /// Show an oracle's question, what its answers mean and what is enforced
    #[command(alias = "show")]
    Info {
        #[arg(value_name = "ORACLE|DIR")]
        oracle: String,
        #[command(flatten)]
        format: Format,
    },
    /// Run an oracle on a file of your own, in its sandbox, and print 1 or 0
    Run(Run),
    /// Look for oracles in your marketplaces
    Search {
        /// Part of a name [default: all]
        #[arg(default_value = "", hide_default_value = true)]
        text: String,
        #[command(flatten)]
        format: Format,
    },
    /// Install an oracle from a marketplace, after showing its question
    #[command(alias = "add")]
    Install {
        #[arg(value_name = "[MARKETPLACE/]NAME[@VERSION]")]
        oracle: String,
        #[command(flatten)]
        consent: Consent,
    },
    /// Install the newest version of one oracle, or of all
    Update {
        #[arg(value_name = "NAME[@VERSION]")]
        oracle: Option<String>,
        #[command(flatten)]
        consent: Consent,
    },
    /// Check the installed oracles' hashes and signatures, and look for yanks
    Verify {
        name: Option<String>,
        #[command(flatten)]
        format: Format,
    },
    /// Uninstall an oracle
    #[command(aliases = ["rm", "uninstall"])]
    Remove {
        name: String,
        #[command(flatten)]
        consent: Consent,
    },
    /// Write a working oracle in Rust to start from, in a new folder
    #[command(alias = "init")]
    New {
        /// Such as csv.has-header
        name: String,
    },
    /// Build an oracle, and run it in the sandbox on its fixtures and on damaged copies
    Test(Test),
    /// Check what a machine can of an oracle, and list the rest for a person
    Review {
        #[arg(value_name = "DIR", default_value = ".")]
        folder: PathBuf,
        /// The folder of an earlier version, for the version rule [default: its tags in git]
        #[arg(long, value_name = "DIR")]
        previous: Option<PathBuf>,
        #[command(flatten)]
        format: Format,
    },
}

#[derive(Args)]
pub(crate) struct Run {
    /// Its name, or a folder with plugin.toml and the binary `plugin`
    #[arg(value_name = "ORACLE|DIR")]
    pub(crate) oracle: String,
    pub(crate) file: PathBuf,
    /// Read this input's value, without echo or as the next line of standard input [default: each
    /// input, by name]
    #[arg(long, value_name = "NAME")]
    pub(crate) input: Vec<String>,
    #[command(flatten)]
    pub(crate) format: Format,
}

#[derive(Args)]
#[command(
    after_help = "The build runs cargo or go unconfined. Review code that is not yours first."
)]
pub(crate) struct Test {
    #[arg(value_name = "DIR", default_value = ".")]
    pub(crate) folder: PathBuf,
    /// Test this binary, and build nothing
    #[arg(long, value_name = "FILE")]
    pub(crate) binary: Option<PathBuf>,
    /// Fail if Cargo.lock would have to change
    #[arg(long)]
    pub(crate) locked: bool,
    /// How many truncated, mutated and random files to try for each fixture
    #[arg(long, value_name = "N", default_value_t = 50)]
    pub(crate) rounds: usize,
    #[command(flatten)]
    pub(crate) format: Format,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum Marketplace {
    /// Trust a marketplace's signer. You have to type its name
    Add(AddMarketplace),
    /// List the marketplaces
    #[command(alias = "ls")]
    List(Format),
    /// Fetch the indexes again, which brings yanks
    #[command(alias = "update")]
    Refresh { name: Option<String> },
    /// Remove a marketplace, and its oracles
    #[command(alias = "rm")]
    Remove {
        name: String,
        #[command(flatten)]
        consent: Consent,
    },
    /// Write the repository of a new marketplace, with its workflows
    Init {
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },
    /// Build, test and sign a repository's oracles and its index, with cosign 3
    Build(Build),
}

#[derive(Args)]
#[command(group = clap::ArgGroup::new("signer").required(true))]
pub(crate) struct AddMarketplace {
    pub(crate) name: String,
    /// The address of its index.json
    #[arg(long, value_name = "URL")]
    pub(crate) index: String,
    /// What the identity of a keyless signer has to match
    #[arg(long, value_name = "PATTERN", group = "signer", requires = "oidc_issuer")]
    pub(crate) identity_regexp: Option<String>,
    /// Who vouches for that identity
    #[arg(long, value_name = "URL", conflicts_with = "public_key")]
    pub(crate) oidc_issuer: Option<String>,
    /// The PEM file of the key that it signs with
    #[arg(long, value_name = "FILE", group = "signer")]
    pub(crate) public_key: Option<PathBuf>,
}

#[derive(Args)]
#[command(group = clap::ArgGroup::new("signing").required(true))]
pub(crate) struct Build {
    #[arg(value_name = "DIR")]
    pub(crate) folder: PathBuf,
    /// The private key, as cosign takes it. COSIGN_PASSWORD holds its password
    #[arg(long, group = "signing")]
    pub(crate) key: Option<String>,
    /// Sign as the identity of the CI job that runs this
    #[arg(long, group = "signing", requires_all = ["identity_regexp", "oidc_issuer"])]
    pub(crate) keyless: bool,
    /// What that identity matches. The earlier index is verified with it
    #[arg(long, value_name = "PATTERN", conflicts_with = "key")]
    pub(crate) identity_regexp: Option<String>,
    /// Who vouches for that identity
    #[arg(long, value_name = "URL", conflicts_with = "key")]
    pub(crate) oidc_issuer: Option<String>,
    /// The folder to serve, which also holds the earlier releases [default: DIR/site]
    #[arg(long, value_name = "DIR")]
    pub(crate) out: Option<PathBuf>,
    /// Release only NAME/vX.Y.Z; or, with index/ANYTHING, sign the index alone
    #[arg(long)]
    pub(crate) tag: Option<String>,
    /// Take each oracle's `plugin` as it is
    #[arg(long)]
    pub(crate) no_build: bool,
}
