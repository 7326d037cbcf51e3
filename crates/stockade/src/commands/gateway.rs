//! `stockade serve` and `stockade tools`

use std::path::PathBuf;
use std::sync::Arc;

use serde_json::{Value, json};
use stockade_diagnostics::text;
use stockade_gateway::{Listed, Listing, LocalGateway, Setup, Source};
use stockade_launch::UserContext;

use crate::args::{Format, Scope, Serve};
use crate::failure::{DONE, Failure, Outcome, passed};
use crate::ui::{self, Stream, Table, Tone};

impl Scope {
    fn setup(self) -> Result<Setup, Failure> {
        let mut user = UserContext::detect()?;
        // A client with no folder open passes on its variable as it is, or as nothing.
        let is_given =
            |folder: &PathBuf| !folder.as_os_str().is_empty() && *folder != *"${workspaceFolder}";
        if let Some(folder) = self.workspace.filter(is_given) {
            user.directory =
                folder.canonicalize().ok().filter(|real| real.is_dir()).ok_or_else(|| {
                    Failure::new(
                        format!("the workspace `{}` is not a folder", folder.display()),
                        "check the path",
                    )
                })?;
        }
        let plugins =
            if self.only.is_some() { user.store.approvals()? } else { Default::default() };
        if let Some(name) = self.only.as_ref().filter(|name| !plugins.contains_key(*name)) {
            let config = user.store.config()?;
            config
                .entry(name)
                .ok_or_else(|| stockade_install::Error::not_installed(name, &config))?;
        }
        Ok(Setup {
            user,
            source: Source::Installed,
            only: self.only,
            searches: false,
            oracles: &crate::locked::Locked,
            warn: ui::warn,
        })
    }

    pub(super) fn open(self) -> Result<LocalGateway, Failure> {
        Ok(LocalGateway::open(self.setup()?, Arc::default())?)
    }
}

pub(super) fn serve(
    Serve { scope, search, http, auth_token_file, no_auth, http_host }: Serve,
) -> Outcome {
    let setup = Setup { searches: search, ..scope.setup()? };
    let Some(address) = http else {
        stockade_gateway::serve_stdio(setup)?;
        return DONE;
    };
    let token_file =
        (!no_auth).then(|| auth_token_file.map_or_else(|| setup.user.store.token_file(), Ok));
    super::http::serve(setup, &address, token_file.transpose()?, http_host)
}

pub(super) fn tools(scope: Scope, format: Format) -> Outcome {
    let listing = scope.open()?.tools(None)?;
    print_listing(&listing, format);
    if listing.tools.is_empty() && listing.withheld.is_empty() {
        ui::hint("no addon offers a tool; install one with `stockade addon add`");
    }
    passed(true)
}

pub(super) fn print_listing(Listing { tools, withheld }: &Listing, format: Format) {
    withheld
        .iter()
        .filter(|w| w.reason.is_fault())
        .for_each(|withheld| ui::warn(&withheld.to_string()));
    if format.json {
        let tools: Vec<_> = tools.iter().map(as_served).collect();
        return ui::json(&json!({ "tools": tools, "withheld": withheld }));
    }
    let mut table = Table::default();
    for tool in tools {
        let definition = as_served(tool);
        let summary = definition["description"].as_str().unwrap_or_default().trim().lines().next();
        table.row([
            (&tool.name).into(),
            Tone::Quiet.cell(text::shorten(summary.unwrap_or_default(), 70)),
        ]);
    }
    table.print(Stream::Out);
}

pub(super) fn as_served(tool: &Listed) -> Value {
    let mut definition = serde_json::from_str(tool.definition.get()).unwrap_or_else(|_| json!({}));
    definition["name"] = tool.name.as_str().into();
    definition
}
