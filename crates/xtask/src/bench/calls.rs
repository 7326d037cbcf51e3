//! Tool calls through the gateway, beside the same calls through the byte relay.

use std::convert::identity;

use super::driver::Driver;
use super::inputs::prose;
use super::measure::{ROUNDS, medians};
use super::setup::{Setup, xtask_path};
use super::table::{Table, Target};

/// Source code as it stands in a JSON string, with many escapes.
const CODE: &str = r#"    let token = parse(\"a\\tb\", &keys[0])?;\n    if token.is_empty() {\n        return None;\n    }\n"#;

pub(super) fn run(setup: &Setup, table: &mut Table) {
    let small = prose(100);
    let large = prose(1 << 20);
    let code = CODE.repeat((1 << 20) / CODE.len());
    for (title, filler, calls, target) in [
        ("100 B call, median", &small, 3000, Target::AtMost(1.5)),
        ("1 MiB call, median", &large, 40, Target::AtMost(2.0)),
        ("1 MiB of source code, median", &code, 40, Target::AtMost(4.0)),
    ] {
        let times = measure_both(setup, |driver| driver.median_call_micros(filler, calls));
        table.compare(title, times, "µs", "relay", target);
    }
    let rates = measure_both(setup, |driver| {
        // The first call starts the addon, and is not timed.
        driver.call(&small);
        driver.calls_per_second(&small, 64, 60_000)
    });
    table.compare("Calls a second, 64 in flight", rates, "/s", "relay", Target::AtLeast(0.5));
    run_with_every_label(setup, table, &small);
}

/// Each call of such an addon is a private and an untrusted answer, and meets the flow rule.
fn run_with_every_label(setup: &Setup, table: &mut Table, filler: &str) {
    let world = setup.fresh_world();
    let grants = "--allow-write ~/project --allow-host public";
    let line = format!("addon add --name all {grants} -y -- '{}' echo-server", xtask_path());
    world.run(&line).ok().says("private, untrusted, outward");
    let start = || Driver::start(world.stockade("serve"), "all__echo");

    for (title, prepare) in [
        ("all three labels", identity as fn(Driver) -> Driver),
        ("and a new page each", Driver::naming_new_pages),
    ] {
        let measure = |measure: &dyn Fn(&mut Driver) -> f64| {
            medians((0..ROUNDS).map(|_| {
                [start(), setup.start_relay()].map(|driver| measure(&mut prepare(driver)))
            }))
        };
        let times = measure(&|driver| driver.median_call_micros(filler, 3000));
        table.compare(&format!("100 B call, {title}"), times, "µs", "relay", Target::AtMost(1.5));
        let rates = measure(&|driver| {
            driver.call(filler);
            driver.calls_per_second(filler, 64, 60_000)
        });
        let title = format!("Calls a second, {title}");
        table.compare(&title, rates, "/s", "relay", Target::AtLeast(0.5));
    }
    world.run("activity --json").ok().says("https://docs.example/page/");
}

/// Returns the median over the rounds, for the gateway and for the relay.
fn measure_both(setup: &Setup, measure: impl Fn(&mut Driver) -> f64) -> [f64; 2] {
    medians((0..ROUNDS).map(|_| {
        let drivers = [setup.start_gateway(), setup.start_relay()];
        drivers.map(|mut driver| measure(&mut driver))
    }))
}
