//! `serve --http`: the time of one call, and many clients at once.

use std::time::Instant;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::{Value, json};
use stockade_testkit::{Connection, Listening, request, text};

use super::measure::{ROUNDS, median, medians, micros};
use super::setup::Setup;
use super::table::{Row, Table, Target};

const CALLS_PER_ROUND: usize = 3000;
const CLIENTS: usize = 100;
/// Each client has this many connections, with one call on each.
const IN_FLIGHT: usize = 10;
const WAVES: usize = 20;

pub(super) fn run(setup: &Setup, table: &mut Table) {
    setup.world.write("~/token", "bench");
    let server = Listening::start(&setup.world, "--auth-token-file ~/token");
    one_client(setup, &server, table);
    many_clients(&server, table);
}

fn one_client(setup: &Setup, server: &Listening, table: &mut Table) {
    let filler = "x".repeat(100);
    let times = medians((0..ROUNDS).map(|_| {
        let mut connection = server.connect(&new_session(server));
        let mut relay = setup.start_relay();
        let over_http = (0..CALLS_PER_ROUND).map(|_| call_micros(&mut connection, &filler));
        [median(over_http.collect()), relay.median_call_micros(&filler, CALLS_PER_ROUND)]
    }));
    table.compare("100 B call over HTTP, median", times, "µs", "stdio relay", Target::AtMost(4.0));
}

fn many_clients(server: &Listening, table: &mut Table) {
    let max_files = getrlimit(Resource::Nofile).maximum;
    setrlimit(Resource::Nofile, Rlimit { current: max_files, maximum: max_files }).unwrap();
    let mut connections = Vec::new();
    for _ in 0..CLIENTS {
        let headers = new_session(server);
        for _ in 0..IN_FLIGHT {
            connections.push(server.connect(&headers));
        }
    }

    let mut wrong = 0;
    for wave in 0..WAVES {
        // Every client uses the same ids.
        for (index, connection) in connections.iter_mut().enumerate() {
            connection.send("POST /mcp", &echo_call(index % IN_FLIGHT, &format!("{wave} {index}")));
        }
        for (index, connection) in connections.iter_mut().enumerate() {
            let answer =
                if connection.status() == 200 { connection.message() } else { Value::Null };
            let echoed = &answer["result"]["content"][0]["text"];
            if answer["id"] != index % IN_FLIGHT || *echoed != format!("{wave} {index}") {
                wrong += 1;
            }
        }
    }
    table.print(Row {
        measure: "100 HTTP clients, 10 in flight each",
        stockade: &format!("{wrong} of {} failed or wrong", WAVES * connections.len()),
        target: "none",
        is_missed: wrong > 0,
        ..Row::default()
    });
}

/// Opens a session, and returns the headers that the session's requests need.
fn new_session(server: &Listening) -> String {
    server.session("Authorization: Bearer bench\r\n", json!({}))
}

fn echo_call(id: usize, text: &str) -> Vec<u8> {
    let params = json!({ "name": "a10__echo", "arguments": { "text": text } });
    request(id, "tools/call", params).to_string().into()
}

fn call_micros(connection: &mut Connection, filler: &str) -> f64 {
    let call = echo_call(1, filler);
    let started = Instant::now();
    connection.send("POST /mcp", &call);
    let status = connection.status();
    let body = connection.body();
    let took = micros(started.elapsed());
    assert_eq!((status, text(&serde_json::from_slice(&body).unwrap())), (200, filler));
    took
}
