//! A temporary home, with the programs and the servers that the recorded state refers to.

use serde_json::Value;
use stockade_testkit::{Site, World};

use crate::egress::with_site;
use crate::release::stand_ins::npm;
use crate::release::stand_ins::web::Web;
use crate::release::world;

/// These entries of the home are made afresh for each test, so they are not saved.
pub(super) const MADE_AFRESH: [&str; 2] = ["programs", "roots.pem"];

pub(super) struct Home {
    pub(super) w: World,
    pub(super) web: Web,
    /// The HTTPS host that a secret is bound to.
    pub(super) api: Site,
}

impl Home {
    pub(super) fn new() -> Self {
        let (mut w, api) = with_site(world());
        npm::install(&mut w);
        w.place_mock("~/programs/mock");
        let web = Web::start(&w);
        Self { w, web, api }
    }

    pub(super) fn api_address(&self) -> String {
        format!("api.localhost:{}", self.api.port())
    }

    /// The texts that differ from one home to the next, each under a name.
    pub(super) fn locations(&self) -> [(&'static str, String); 3] {
        [
            ("root", self.w.expand("[ROOT]")),
            ("web", self.web.url().replace("http://", "")),
            ("api", format!("localhost:{}", self.api.port())),
        ]
    }

    /// The output of a command that has to succeed, with `--json` added.
    #[track_caller]
    pub(super) fn json(&self, line: &str) -> Value {
        self.w.run(&format!("{line} --json")).ok().json()
    }

    /// What a call that has to succeed prints.
    #[track_caller]
    pub(super) fn call(&self, line: &str) -> String {
        self.w.run(&format!("call {line}")).ok().stdout.trim_end().to_owned()
    }
}
