//! `stockade addon init` and `audit`

use serde_json::json;
use stockade_install::Source;
use stockade_launch::UserContext;
use stockade_manifest::addon::{FILE_NAMES, Manifest};
use stockade_manifest::risk::{Audit, Verdict};
use stockade_store::file;
use stockade_types::{check_name, slug};

use super::{installed_entry, load_offline};
use crate::args::Fetching;
use crate::args::addon::Named;
use crate::consent::print_findings;
use crate::failure::{DONE, Failure, Outcome, passed};
use crate::installer::Installer;
use crate::ui::{self, Stream, Table, Tone};

const ABOUT: &str = r#"[addon]
name = "NAME"
version = "0.1.0"
description = "What it does, in one line"
author = ""
homepage = ""
license = ""
categories = []
keywords = []
"#;

const LOCAL: &str = r#"
[mcp]
transport = "stdio"
command = "NAME"            # on PATH, or ./beside-this-file; `npx -y PKG@1.2.3` is locked at install
args = []                   # {workspace} and {data} work here
# sha256 = ""               # pins the command: shasum -a 256 FILE

[capabilities]
network = "none"            # or "full"
filesystem = "read_only"    # "read_write" allows a `write` list
read = []                   # such as "{workspace}" or "~/notes"
env = []                    # the user's variables that it needs
exec = "none"               # or the programs that it starts: ["git"]
"#;

const REMOTE: &str = r#"
[mcp]
transport = "http"
url = "https://example.com/mcp"
headers = {}

[capabilities]
network = "full"
"#;

pub(super) fn init(user: &UserContext, name: Option<String>, http: bool, force: bool) -> Outcome {
    let name = name
        .unwrap_or_else(|| slug(&user.directory.file_name().unwrap_or_default().to_string_lossy()));
    check_name(&name)?;
    let existing =
        FILE_NAMES.into_iter().find(|file| user.directory.join(file).symlink_metadata().is_ok());
    if let Some(existing) = existing.filter(|_| !force) {
        return Err(Failure::new(format!("{existing} exists already"), "--force replaces it"));
    }
    let (file_name, text) =
        (existing.unwrap_or(FILE_NAMES[0]), [ABOUT, if http { REMOTE } else { LOCAL }].concat());
    file::write_public(&user.directory.join(file_name), text.replace("NAME", &name).as_bytes())?;
    ui::say(&format!("Wrote {file_name}."));
    ui::hint("fill it in, then run `stockade addon audit .` and `stockade try .`");
    DONE
}

pub(super) fn audit(user: &UserContext, Named { addon, format }: Named) -> Outcome {
    let installer = Installer::open(user, &Fetching::default())?;
    let config = &installer.rules.config;
    let manifest = match load_offline(&installer, &Source::parse(&addon)?) {
        Ok(loaded) => loaded.manifest,
        Err(_) if config.entry(&addon).is_some() => {
            let server = installed_entry(user, config, &addon)?;
            let receipt = user.store.nearest_receipt(&server)?.unwrap_or_default();
            let (mcp, capabilities) = (Some(server.transport), server.capabilities);
            Manifest {
                addon: receipt.about,
                mcp,
                capabilities,
                pricing: receipt.pricing,
                ..Manifest::default()
            }
        }
        Err(failure) => return Err(failure),
    };
    let name = Some(&manifest.addon.name).filter(|name| !name.is_empty()).unwrap_or(&addon);
    let audit = Audit::of(&manifest);
    if format.json {
        let mut report = json!(audit);
        report["name"] = name.as_str().into();
        ui::json(&report);
        return passed(audit.verdict != Verdict::Fail);
    }

    Stream::Out.heading(name);
    let yes_or_no = |is: bool| [if is { "yes" } else { "no" }];
    let mut table = Table::indented();
    table.field(
        "verdict",
        [match audit.verdict {
            Verdict::Pass => Tone::Good.cell("pass"),
            Verdict::Review => {
                Tone::Warning.cell("review: installable, and for a person to look at")
            }
            Verdict::Fail => Tone::Bad.cell("fail: it may not be listed"),
        }],
    );
    let capabilities = match (&manifest.capabilities, audit.capability_coherent) {
        (None, _) => "not declared",
        (Some(_), true) => "declared, and coherent with the wiring",
        (Some(_), false) => "under-declared",
    };
    table.field("capabilities", [capabilities]);
    table.field("sha256 pin", yes_or_no(audit.binary_pinned));
    table.field("paid-eligible", yes_or_no(audit.paid_eligible));
    table.field("price", manifest.pricing.iter().map(ToString::to_string));
    match audit.paid_listing_blockers.as_deref() {
        None => {}
        Some([]) => table.field("paid listing", [Tone::Good.cell("cleared")]),
        Some(blockers) => table.field(
            "paid listing",
            blockers.iter().map(|why| Tone::Bad.cell(format!("blocked: {why}"))),
        ),
    }
    table.print(Stream::Out);
    print_findings(&audit.findings, Stream::Out);
    passed(audit.verdict != Verdict::Fail)
}
