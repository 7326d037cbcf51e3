//! Servers whose definitions differ between launches keep all their tools.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use stockade_testkit::Client;

use super::session::assert_has;
use super::subject::{Mode, Subject};
use crate::e2e::kit::Kit;

/// One description names the working folder.
pub(crate) fn figma(kit: &Kit) {
    let words = "npm:figma-developer-mcp@0.13.2 --allow-read {workspace} \
        -- --figma-api-key=dummy --stdio --no-telemetry";
    Subject::install(kit, "figma", words).offline(|subject| {
        let direct = tools(&mut Client::start(subject.direct_command()), None);
        assert_has(&direct["download_figma_images"].to_string(), &subject.w.expand("~/project"));
        for (mode, project) in Mode::CONFINED.into_iter().zip(["project", "second", "my third"]) {
            subject.set_mode(mode);
            let folder = subject.w.mkdir(&format!("~/{project}"));
            let mut serve = subject.w.stockade("serve");
            serve.current_dir(&folder);
            let served = tools(&mut Client::start(serve), Some("figma__get_figma_data"));
            assert_eq!(served.len(), direct.len());
            let named = format!("image directory: {}\"", folder.display());
            assert_has(&served["figma__download_figma_images"].to_string(), &named);
        }
        subject.w.run("addon approve figma").ok().says("Nothing");
    });
}

/// Some defaults are joined from a Python `set`.
pub(crate) fn atlassian(kit: &Kit) {
    let words = "pypi:mcp-atlassian==0.23.1 --env JIRA_URL=http://127.0.0.1:9 \
        --env JIRA_PERSONAL_TOKEN=dummy --env UNUSED=random";
    Subject::install(kit, "jira", words).offline(|subject| {
        let direct = [(); 2].map(|()| tools(&mut Client::start(subject.direct_command()), None));
        assert_ne!(direct[0], direct[1], "the server's definitions no longer vary");
        for mode in Mode::CONFINED {
            subject.set_mode(mode);
            let mut client = Client::start(subject.w.stockade("serve"));
            assert_eq!(tools(&mut client, Some("jira__jira_get_issue")).len(), direct[0].len());
        }

        // With a new order at each start, as on a remote server, the lists are still recognised.
        let config = "~/.config/stockade/config.toml";
        subject.w.write(config, &subject.w.read(config).replace("UNUSED", "PYTHONHASHSEED"));
        let mut client = Client::start(subject.w.stockade("serve"));
        assert_eq!(tools(&mut client, Some("jira__jira_get_issue")).len(), direct[0].len());
        subject.w.run("addon approve jira").ok().says("Nothing");
    });
}

/// The tools by name. The call, which lacks its arguments, has the gateway start the server first.
fn tools(client: &mut Client, call: Option<&str>) -> BTreeMap<String, Value> {
    client.initialize();
    if let Some(tool) = call {
        client.call(tool, json!({}));
    }
    let listed = client.request("tools/list", json!({}));
    client.close();
    let tools = listed["result"]["tools"].as_array().unwrap();
    tools.iter().map(|tool| (tool["name"].as_str().unwrap().to_owned(), tool.clone())).collect()
}
