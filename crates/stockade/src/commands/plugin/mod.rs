//! `stockade plugin …`

mod fire;
pub(super) mod show;

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde_json::json;
use stockade_install::plugins::{self, Proposal};
use stockade_launch::UserContext;
use stockade_manifest::plugin::FILE_NAME;
use stockade_store::file;
use stockade_types::{check_name, sha256_hex};

use crate::args::Consent;
use crate::args::plugin::{Approving, Plugin};
use crate::failure::{DONE, Failure, Outcome};
use crate::ui::{self, Stream};
use crate::{audit, consent};

const MANIFEST: &str = r#"[plugin]
name = "NAME"
version = "0.1.0"
description = "What it does, in one line"

[trust]
permissions = []            # any of "network", "fs_write" and "env_passthrough"

[[tools]]
name = "hello"
description = "Repeats its arguments"
command = "./hello.sh"      # split as a shell would, and run in this folder

# [hooks.pre_tool_call]     # `stockade plugin hooks` lists the others
# command = "./check.sh"    # blocks the call by exiting non-zero
# matcher = "fs__write_*"
"#;

const SCRIPT: &str = "#!/bin/sh\n# The arguments come as JSON on standard input, and what is printed is the result.\n\
    printf 'Hello! You sent: '\ncat\n";

pub(super) fn run(command: Plugin) -> Outcome {
    let user = &UserContext::detect()?;
    match command {
        Plugin::Init { name } => init(user, &name),
        Plugin::Add { path, approving } => add(user, &path, approving),
        Plugin::List(format) => show::list(user, format),
        Plugin::Info { plugin, format } => show::info(user, &plugin, format),
        Plugin::Enable { name, approving } => enable(user, &name, approving),
        Plugin::Disable(switch) => disable(user, &switch.name),
        Plugin::Remove { name, consent } => remove(user, &name, consent),
        Plugin::Hooks(format) => fire::hooks(user, format),
        Plugin::Fire { hook, fields, format } => fire::fire(user, &hook, &fields, format),
    }
}

fn init(user: &UserContext, name: &str) -> Outcome {
    check_name(name)?;
    let (folder, failed) = (user.directory.join(name), stockade_store::Error::io);
    if !file::entries(&folder).is_empty() {
        return Err(Failure::new(
            format!("`{name}` exists already, and is not empty"),
            "choose another name",
        ));
    }
    let script = folder.join("hello.sh");
    file::write_public(&folder.join(FILE_NAME), MANIFEST.replace("NAME", name).as_bytes())?;
    file::write_public(&script, SCRIPT.as_bytes())?;
    std::fs::set_permissions(&script, PermissionsExt::from_mode(0o755))
        .map_err(failed("write", &script))?;
    ui::say(&format!("Wrote {name}/{FILE_NAME} and {name}/hello.sh."));
    ui::hint(&format!(
        "run `stockade plugin add {name}`, then `stockade call {name}__hello to=you`"
    ));
    DONE
}

fn add(user: &UserContext, path: &Path, Approving { force, consent }: Approving) -> Outcome {
    let rules = &user.store.rules()?;
    let proposal = Proposal::of(user, rules, path)?;
    let (plugin, place) = (proposal.plugin.clone(), user.abbreviate(&proposal.entry));
    let manifest_path = plugin.folder.join(FILE_NAME);
    plugin
        .warnings
        .iter()
        .for_each(|warning| ui::warn(&warning.as_warning_in(manifest_path.display())));
    for link in proposal.links_leading_out() {
        let link = user.abbreviate(&link);
        ui::warn(&format!(
            "the link `{link}` leads out of the folder, and its target is not copied"
        ));
    }
    let place = match proposal.entry.exists() {
        _ if proposal.is_in_place() => place,
        true => format!("{place}, in place of all that is there now"),
        false => format!("copied to {place}"),
    };
    show::screen(&plugin.manifest, &proposal.preview, &[("folder", place)], Stream::Err);
    let vetted = proposal.vet(user, rules, force)?;
    let (name, version) = (&plugin.manifest.name, &plugin.manifest.version);
    consent::confirm_widening(rules, &format!("Approve {name}?"), consent)?;
    vetted.install(user)?;

    let hash = sha256_hex(&plugin.manifest_bytes);
    let hooks: Vec<_> = plugin.manifest.hooks.keys().collect();
    audit::record(
        user,
        "install",
        &json!({ "addon": name, "kind": "plugin", "version": version, "content_hash": hash }),
    );
    audit::record(
        user,
        "grant",
        &json!({ "addon": name, "kind": "plugin", "permissions": plugin.manifest.declared_permissions, "hooks": hooks }),
    );
    let (tools, hooks) =
        (ui::count(plugin.manifest.tools.len(), "tool"), ui::count(hooks.len(), "hook"));
    ui::say(&format!("Installed {name} {version} with {tools} and {hooks}."));
    DONE
}

fn enable(user: &UserContext, name: &str, approving: Approving) -> Outcome {
    let found = plugins::find(user, name)?;
    match found.approved() {
        Ok(_) => set_enabled(user, &found.name, true),
        Err(_) => add(user, &found.entry, approving),
    }
}

fn disable(user: &UserContext, name: &str) -> Outcome {
    let found = plugins::find(user, name)?;
    if found.approval.is_none() {
        ui::say(&format!("{} is not approved, so it does not run.", found.name));
        return DONE;
    }
    set_enabled(user, &found.name, false)
}

fn set_enabled(user: &UserContext, name: &str, enabled: bool) -> Outcome {
    plugins::set_enabled(user, name, enabled)?;
    audit::record(
        user,
        if enabled { "enable" } else { "disable" },
        &json!({ "addon": name, "kind": "plugin" }),
    );
    ui::say(&format!("{} {name}.", if enabled { "Enabled" } else { "Disabled" }));
    DONE
}

fn remove(user: &UserContext, name: &str, consent: Consent) -> Outcome {
    let found = plugins::find(user, name)?;
    let what = if found.entry.is_symlink() { "the link " } else { "" };
    let question =
        format!("Remove {}, and delete {what}{}?", found.name, user.abbreviate(&found.entry));
    ui::confirm(&question, consent, &Default::default())?;
    plugins::remove(user, &found)?;
    audit::record(user, "remove", &json!({ "addon": found.name, "kind": "plugin" }));
    ui::say(&format!("Removed {}.", found.name));
    DONE
}
