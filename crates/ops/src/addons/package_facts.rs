//! What consent says about the package that an install downloads.

use stockade_install::{Candidate, Download, Registry};
use stockade_launch::UserContext;
use stockade_policy::server::ServerEntry;
use stockade_redact::{Redactor, is_secret_name};
use stockade_types::PackageSpec;

use super::disclosure::Fact;
use crate::error::Error;
use crate::installer::Installer;

/// Says what is installed, in words that follow the label "installs".
pub(super) fn describe_spec(spec: &PackageSpec) -> String {
    let which = match spec {
        _ if spec.is_exact() => "",
        PackageSpec::Registry(_) => " at its newest matching version",
        PackageSpec::Git(_) => " at the commit that it has now",
    };
    format!("{spec}{which}, locked, in a private folder")
}

/// Lists whatever makes the install differ from one with no option and no setting.
pub(crate) fn package_facts(
    installer: &Installer,
    candidate: &Candidate,
) -> Result<Vec<Fact>, Error> {
    let mut facts = Vec::new();
    let redactor = knowing_passed_values(installer.ops.user(), &candidate.server);
    let mut add =
        |label, text: String| facts.push(Fact { label, text: redactor.text(&text).into_owned() });
    if let Some(Download::Package(download)) = &candidate.download {
        let options = &download.options;
        if !options.with.is_empty() {
            add("with", options.with.join(", "));
        }
        if let Some(python) = &options.python {
            add("python", python.clone());
        }
        if let Some(commit) = &options.commit {
            add("commit", commit.clone());
        }
        let age = installer.rules.addons().min_release_age;
        if !age.is_zero() {
            add("cooldown", format!("{age}, from `addons.min_release_age`"));
        }
    }

    let sources = candidate.sources(installer.ops.user())?;
    if let Some(cooldown) = sources.cooldown {
        add("cooldown", cooldown);
    }
    for Registry { address, scope, set_by } in sources.registries {
        let scope = scope.map(|scope| format!(" for {scope}")).unwrap_or_default();
        add("registry", format!("{address}{scope}, from {}", set_by.name));
    }
    for note in sources.notes {
        add("note", note);
    }
    Ok(facts)
}

/// An entry may put a key of the user's into a registry's path, where no rule would find it.
fn knowing_passed_values(user: &UserContext, server: &ServerEntry) -> Redactor {
    let mut redactor = Redactor::default();
    for name in server.grants().env.iter().filter(|name| is_secret_name(name)) {
        redactor.add_known(&user.variable(name).unwrap_or_default().to_string_lossy());
    }
    redactor
}
