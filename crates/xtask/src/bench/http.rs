//! `serve --http`, and long lists of tools.

use std::time::Instant;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::{Value, json};
use stockade_testkit::{Connection, Listening, User, World, request, text};

use super::driver::Driver;
use super::{Bench, ROUNDS, Target, median, medians, micros};

const CLIENTS: usize = 100;
const IN_FLIGHT: usize = 10;
const WAVES: usize = 20;

fn echo(id: usize, text: &str) -> Vec<u8> {
    let params = json!({ "name": "a10__echo", "arguments": { "text": text } });
    request(id, "tools/call", params).to_string().into()
}

fn timed_call(connection: &mut Connection, filler: &str) -> f64 {
    let (call, started) = (echo(1, filler), Instant::now());
    connection.send("POST /mcp", &call);
    let (status, body) = (connection.status(), connection.body());
    let took = micros(started.elapsed());
    assert_eq!((status, text(&serde_json::from_slice(&body).unwrap())), (200, filler));
    took
}

impl Bench {
    pub(super) fn http(&mut self) {
        self.world.write("~/token", "bench");
        let server = Listening::start(&self.world, "--auth-token-file ~/token");
        let session = || server.session("Authorization: Bearer bench\r\n", json!({}));
        let filler = "x".repeat(100);
        let times = medians((0..ROUNDS).map(|_| {
            let (mut connection, mut relay) = (server.connect(&session()), self.relay());
            [
                median((0..3000).map(|_| timed_call(&mut connection, &filler)).collect()),
                median((0..3000).map(|_| micros(relay.call(&filler))).collect()),
            ]
        }));
        self.report(
            "100 B call over HTTP, median",
            times,
            "µs",
            "stdio relay",
            Target::AtMost(4.0),
        );

        let most = getrlimit(Resource::Nofile).maximum;
        setrlimit(Resource::Nofile, Rlimit { current: most, maximum: most }).unwrap();
        let sessions = (0..CLIENTS).flat_map(|_| vec![session(); IN_FLIGHT]);
        let mut connections: Vec<_> = sessions.map(|headers| server.connect(&headers)).collect();
        let mut wrong = 0;
        for wave in 0..WAVES {
            // Every client uses the same ids.
            for (n, connection) in connections.iter_mut().enumerate() {
                connection.send("POST /mcp", &echo(n % IN_FLIGHT, &format!("{wave} {n}")));
            }
            for (n, connection) in connections.iter_mut().enumerate() {
                let answer =
                    if connection.status() == 200 { connection.message() } else { Value::Null };
                let said = &answer["result"]["content"][0]["text"];
                wrong +=
                    usize::from(answer["id"] != n % IN_FLIGHT || *said != format!("{wave} {n}"));
            }
        }
        let outcome = format!("{wrong} of {} failed or wrong", WAVES * connections.len());
        self.row(["100 HTTP clients, 10 in flight each", &outcome, "", "", "none"], wrong == 0);
    }

    pub(super) fn lists(&mut self) {
        let worlds = [2000, 200].map(|tools| {
            let w = World::new(self.world.path("bin/stockade"), User::Current);
            w.run(&format!("addon add --name m -y -- MOCK --bare --tools {}", tools - 1)).ok();
            w
        });
        let mut gateways = worlds.each_ref().map(|w| Driver::start(w.stockade("serve"), ""));
        let times = medians((0..200).map(|_| {
            gateways.each_mut().map(|gateway| {
                let started = Instant::now();
                gateway.ask("tools/list");
                micros(started.elapsed())
            })
        }));
        self.report("`tools/list`, 2,000 tools", times, "µs", "200 tools", Target::AtMost(10.0));
        let [searching, all] = ["serve --search", "serve"]
            .map(|line| Driver::start(worlds[0].stockade(line), "").ask("tools/list").len());
        self.row(
            [
                "That list's size with `--search`",
                &format!("{searching} B"),
                &format!("{all} B (without)"),
                "",
                "",
            ],
            true,
        );
    }
}
