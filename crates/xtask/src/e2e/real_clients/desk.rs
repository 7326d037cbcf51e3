//! A home with one real client, a git project and the mock model, in a network with no way out.

use stockade_testkit::{Output, User, World};

use super::client::{PROGRAMS, RealClient};
use super::model::{Call, MockModel};
use crate::e2e::isolated_network::IsolatedNetwork;
use crate::e2e::kit::{Kit, Python};
use crate::system::registry_settings;

const TIMEOUT_SECONDS: &str = "300";

pub(super) struct Desk {
    pub(super) w: World,
    pub(super) client: RealClient,
    pub(super) model: MockModel,
}

impl Desk {
    pub(super) fn offline(kit: &Kit, client: RealClient, work: impl FnOnce(&mut Self) + Send) {
        Self::offline_after(kit, client, |_| {}, work);
    }

    /// `install` runs first, while the package registries can be reached.
    pub(super) fn offline_after(
        kit: &Kit,
        client: RealClient,
        install: impl FnOnce(&World),
        work: impl FnOnce(&mut Self) + Send,
    ) {
        let mut w = kit.world(User::Current, Python::Pip);
        install(&w);
        for (name, _) in registry_settings() {
            w.env.remove(&name);
        }
        w.set_env("PATH", &format!("[ROOT]/bin:{}:/usr/bin:/bin", *PROGRAMS));
        w.set_env("SHELL", "/bin/bash");
        w.set_env("LANG", "C.UTF-8");
        w.finish("git init", w.command("git").arg("init")).ok();
        IsolatedNetwork::enter(&[], |_| {
            let model = MockModel::start();
            client.set_up(&mut w, &model.url());
            work(&mut Self { w, client, model });
        });
    }

    /// Runs the client in a folder. `line` is split at spaces.
    pub(super) fn run_client(&self, folder: &str, line: &str) -> Output {
        let folder = self.w.mkdir(folder);
        let mut command = self.w.command("timeout");
        command.args([TIMEOUT_SECONDS, self.client.program()]);
        command.args(line.split_whitespace().map(|word| self.w.expand(word)));
        command.current_dir(&folder).env("PWD", &folder);
        self.w.finish(&format!("{} {line}", self.client.program()), &mut command)
    }

    /// Starts the client in a folder, has the model make the calls, and returns their results.
    #[track_caller]
    pub(super) fn session(&self, folder: &str, calls: &[Call]) -> Vec<String> {
        self.model.begin(calls);
        let output = self.run_client(folder, self.client.session_arguments()).ok();
        let conversation = self.model.end();
        let offered = conversation.offered_tools;
        assert_eq!(conversation.results.len(), calls.len(), "offered {offered:?}\n{output}");
        conversation.results
    }

    /// Runs `stockade COMMAND CLIENT FLAGS`, which has to succeed.
    #[track_caller]
    pub(super) fn stockade(&self, command: &str, flags: &str) -> Output {
        self.w.run(&format!("{command} {} {flags}", self.client.name())).ok()
    }
}
