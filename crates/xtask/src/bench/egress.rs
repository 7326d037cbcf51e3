//! What the relay and the observation of paths cost.

use std::time::Instant;

use serde_json::json;
use stockade_testkit::{Authority, Site};

use super::{Bench, ROUNDS, Target, medians, micros, time};
use crate::system::{registry_settings, require};

const FILES: usize = 50_000;

impl Bench {
    pub(super) fn connections(&mut self) {
        require("curl", &["curl", "--version"]);
        let (w, authority) = (&self.world, Authority::default());
        let (plain, secure) =
            (Site::plain("127.0.0.1:0"), authority.site("127.0.0.1:0", &["localhost"]));
        w.write("~/project/roots.pem", &authority.pem());
        let both = |site: &Site, command: &str| {
            [format!("--allow-host localhost:{}", site.port()), "--allow-net".to_owned()]
                .map(|network| w.stockade(&format!("run {network} --allow-read . -- {command}")))
        };

        let own = std::env::current_exe().unwrap();
        let connect = format!("'{}' connect localhost:{}", own.display(), plain.port());
        let printed =
            |mut command| w.finish("connect", &mut command).ok().stdout.trim().parse().unwrap();
        let [relayed, direct] = medians((0..ROUNDS).map(|_| both(&plain, &connect).map(printed)));
        let downloads = [("HTTPS", &secure), ("HTTP", &plain)].map(|(scheme, site)| {
            let url = format!("{scheme}://localhost:{}/gibibyte", site.port());
            let curl = format!("curl --fail --silent --cacert roots.pem --output /dev/null {url}");
            (
                scheme,
                medians((0..5).map(|_| both(site, &curl).map(|command| 1024e6 / time(command)))),
            )
        });

        let times = [
            format!("{relayed:.0} µs"),
            format!("{direct:.0} µs (direct)"),
            format!("+{:.0} µs", relayed - direct),
        ];
        self.row(
            ["A lookup, a connection and a request", &times[0], &times[1], &times[2], "≤ +1 ms"],
            relayed - direct <= 1000.0,
        );
        for (scheme, rates) in downloads {
            self.report(
                &format!("A 1 GiB download over {scheme}"),
                rates,
                "MiB/s",
                "direct",
                Target::AtLeast(0.5),
            );
        }
    }

    pub(super) fn observation(&mut self) {
        require("npm", &["npm", "--version"]);
        let mut w = self.fresh_world();
        w.env
            .extend(registry_settings().chain(std::env::vars().filter(|(name, _)| name == "PATH")));
        w.run("addon add filesystem --name observed -y").ok();
        w.run("addon add filesystem --name unobserved -y").ok();
        w.run("config set gateway.servers.unobserved.explain false").ok();
        for index in 0..FILES {
            w.write(&format!("~/project/{}/{index}.txt", index / 50), "some text\n");
        }
        for (name, explain) in [("reads-observed", true), ("reads-unobserved", false)] {
            w.run(&format!("addon add --name {name} --allow-read . -y -- MOCK")).ok();
            w.run(&format!("config set gateway.servers.{name}.explain {explain}")).ok();
        }

        let round = |_| {
            ["observed", "unobserved"].map(|name| {
                let mut client = w.serve("");
                let mut timed = |tool: String, arguments, expected| {
                    let started = Instant::now();
                    assert!(client.text(&tool, arguments).contains(expected));
                    micros(started.elapsed()) / 1000.0
                };
                let search = json!({ "path": w.path("~/project"), "pattern": "**/49999.txt" });
                let grep = json!({ "text": "grep\n-rc\nsome\n--include=*.txt\n." });
                [
                    timed(format!("{name}__list_allowed_directories"), json!({}), "project"),
                    timed(format!("{name}__search_files"), search, "49999"),
                    timed(format!("reads-{name}__exec"), grep, "49999"),
                ]
            })
        };
        let rounds: Vec<_> = (0..ROUNDS).map(round).collect();
        for (index, (title, target)) in [
            ("The Node filesystem server's start, observed", Target::AtMost(1.15)),
            ("Its search of 50,000 names, observed", Target::None),
            ("`grep` in 50,000 files, observed", Target::None),
        ]
        .into_iter()
        .enumerate()
        {
            let times = medians(rounds.iter().map(|sides| sides.map(|side| side[index])));
            self.report(title, times, "ms", "unobserved", target);
        }
    }
}
