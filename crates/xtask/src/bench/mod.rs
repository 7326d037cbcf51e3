//! Stockade beside a byte relay and `bwrap`. Rounds alternate between the two sides, since
//! core placement alone can move a time by half.

mod driver;
mod egress;
mod http;
mod interruptions;
mod limits;
mod peers;
pub(crate) mod programs;
mod stress;

use std::fs::File;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use stockade_testkit::{User, World, children_of};

use self::driver::Driver;
use crate::system::{require, require_pdf_tools, stockade};

const ROUNDS: usize = 9;
const ADDONS: usize = 20;
const BWRAP: &[&str] = &[
    "bwrap",
    "--unshare-all",
    "--ro-bind",
    "/",
    "/",
    "--dev",
    "/dev",
    "--proc",
    "/proc",
    "/bin/true",
];

/// Its guard matches none of the calls that are timed.
const PLUGIN: &str = r#"plugin = { name = "p", version = "1" }
tools = [{ name = "true", command = "/bin/true" }]
hooks.pre_tool_call = { command = "/bin/false", matcher = "other__*" }"#;

/// PostScript for 2,000 pages of 50 lines, with a further line on the last.
const LONG_DOCUMENT: &str = "/Times-Roman 10 selectfont 1 1 2000 { /page exch def
    1 1 50 { 14 mul 50 exch 40 add moveto page 9 string cvs show
        ( The quick brown fox jumps over the lazy dog, and then takes a well-earned rest.) show } for
    page 2000 eq { 50 30 moveto (the last words) show } if showpage } for";

#[derive(Clone, Copy)]
enum Target {
    AtMost(f64),
    AtLeast(f64),
    /// Reported, with no target.
    None,
}

struct Bench {
    world: World,
    all_met: bool,
}

type Part = (&'static str, fn(&mut Bench));

const PARTS: &[Part] = &[
    ("speed: calls", Bench::calls),
    ("speed: http", Bench::http),
    ("speed: lists", Bench::lists),
    ("speed: launches", Bench::launches),
    ("speed: search", Bench::search),
    ("speed: connections", Bench::connections),
    ("speed: observation", Bench::observation),
    ("speed: memory", Bench::memory),
    ("peers", Bench::peers),
    ("abuse: stress", Bench::stress),
    ("abuse: interruptions", Bench::interruptions),
    ("abuse: limits", Bench::limits),
];

pub(crate) fn run(filter: &str) -> bool {
    require("bubblewrap", BWRAP);
    let mut world = World::new(stockade("dist"), User::Current);
    world.set_env("BENCH_TOKEN", "a-secret-that-has-to-be-looked-for");
    let own = std::env::current_exe().unwrap();
    for index in 0..ADDONS {
        let grants = "--allow-write ~/project --allow-env BENCH_TOKEN";
        world
            .run(&format!(
                "addon add --name a{index} {grants} -y -- '{}' echo-server",
                own.display()
            ))
            .ok();
    }
    world.write("~/plugin/plugin.toml", PLUGIN);
    world.run("plugin add ~/plugin -y").ok();
    println!("| Measure | Stockade | Beside | Ratio | Target | |\n|---|---|---|---|---|---|");
    let mut bench = Bench { world, all_met: true };
    for (_, measure) in PARTS.iter().filter(|(name, _)| name.contains(filter)) {
        measure(&mut bench);
    }
    bench.all_met
}

impl Bench {
    fn fresh_world(&self) -> World {
        World::new(self.world.path("bin/stockade"), User::Current)
    }

    fn gateway(&self) -> Driver {
        Driver::start(self.world.stockade("serve"), "a10__echo")
    }

    fn relay(&self) -> Driver {
        let mut relay = self.world.command(std::env::current_exe().unwrap());
        relay.arg("relay");
        Driver::start(relay, "echo")
    }

    /// The median over the rounds, for the gateway and for the relay.
    fn compare(&self, measure: impl Fn(&mut Driver) -> f64) -> [f64; 2] {
        let round = |_| [self.gateway(), self.relay()].map(|mut driver| measure(&mut driver));
        medians((0..ROUNDS).map(round))
    }

    fn calls(&mut self) {
        let code = r#"    let token = parse(\"a\\tb\", &keys[0])?;\n    if token.is_empty() {\n        return None;\n    }\n"#;
        let small = &prose(100);
        for (title, filler, calls, target) in [
            ("100 B call, median", small, 3000, Target::AtMost(1.5)),
            ("1 MiB call, median", &prose(1 << 20), 40, Target::AtMost(2.0)),
            (
                "1 MiB of source code, median",
                &code.repeat((1 << 20) / code.len()),
                40,
                Target::AtMost(4.0),
            ),
        ] {
            let times = self.compare(|driver| {
                median((0..calls).map(|_| micros(driver.call(filler))).collect())
            });
            self.report(title, times, "µs", "relay", target);
        }
        let rates = self.compare(|driver| {
            driver.call(small);
            driver.calls_per_second(small, 64, 60_000)
        });
        self.report("Calls a second, 64 in flight", rates, "/s", "relay", Target::AtLeast(0.5));
    }

    fn launches(&mut self) {
        let mut serving = self.gateway();
        let round = |_| {
            let plugin = micros(serving.call_plugin("p__true"));
            let mut bwrap = self.world.command(BWRAP[0]);
            bwrap.env_remove("PATH").args(&BWRAP[1..]);
            let (run, bwrap) = (time(self.world.stockade("run -- /bin/true")), time(bwrap));
            let oracle =
                time(self.world.stockade("oracle run file.non-empty ~/plugin/plugin.toml"));
            let started = Instant::now();
            let mut gateway = self.gateway();
            gateway.call("");
            [run, bwrap, micros(started.elapsed()), plugin, oracle]
        };
        let [run, bwrap, first_call, plugin, oracle] = medians((0..200).map(round));
        self.report(
            "`stockade run -- /bin/true`",
            [run, bwrap],
            "µs",
            "`bwrap`",
            Target::AtMost(0.75),
        );
        self.report(
            "Start to first answered call",
            [first_call, bwrap],
            "µs",
            "`bwrap`",
            Target::AtMost(3.0),
        );
        self.report(
            "A plugin's tool, `/bin/true`",
            [plugin, run],
            "µs",
            "`stockade run`",
            Target::AtMost(1.5),
        );
        self.report(
            "`oracle run file.non-empty`",
            [oracle, bwrap],
            "µs",
            "`bwrap`",
            Target::AtMost(2.0),
        );
    }

    fn search(&mut self) {
        require_pdf_tools();
        let w = &self.world;
        w.finish(
            "gs",
            w.command("gs").args([
                "-q",
                "-sDEVICE=pdfwrite",
                "-o",
                "long.pdf",
                "-c",
                LONG_DOCUMENT,
            ]),
        )
        .ok();
        let needle = w.write("~/needle", "the last words");
        let search = || {
            let mut search = w.stockade("oracle run pdf.contains long.pdf");
            search.stdin(File::open(&needle).unwrap());
            search
        };
        w.finish("search", &mut search()).ok().says("found on page 2000");
        let round = |_| {
            let (mut own, mut poppler) = (search(), w.command("sh"));
            own.stderr(Stdio::null());
            poppler.args(["-c", "pdftotext long.pdf - | grep -F 'the last words'"]);
            [own, poppler].map(|command| time(command) / 1000.0)
        };
        let times = medians((0..ROUNDS).map(round));
        self.report(
            "`pdf.contains`, 2,000 pages",
            times,
            "ms",
            r"`pdftotext \| grep`",
            Target::AtMost(1.0),
        );
    }

    fn memory(&mut self) {
        let mut gateway = self.gateway();
        assert_eq!(gateway.ask("tools/list").matches("__echo").count(), ADDONS);
        let (resident, children) =
            (kibibytes(gateway.pid(), "Rss:"), children_of(gateway.pid()).len());
        let idle = format!("{resident} KiB resident, {children} children");
        self.row(
            ["Idle gateway, 20 addons", &idle, "", "", "≤ 10 MiB, none"],
            resident <= 10 * 1024 && children == 0,
        );
        gateway.call("");
        let private = kibibytes(children_of(gateway.pid())[0], "Private_");
        self.row(
            ["A running addon's keeper", &format!("{private} KiB private"), "", "", "≤ 2 MiB"],
            private <= 2048,
        );
    }

    fn report(
        &mut self,
        title: &str,
        [own, other]: [f64; 2],
        unit: &str,
        peer: &str,
        target: Target,
    ) {
        let ratio = own / other;
        let (wanted, met) = match target {
            Target::AtMost(most) => (format!("≤ {most}×"), ratio <= most),
            Target::AtLeast(least) => (format!("≥ {least:.2}×"), ratio >= least),
            Target::None => (String::new(), true),
        };
        let (own, other) = (format!("{own:.0} {unit}"), format!("{other:.0} {unit} ({peer})"));
        self.row(
            [
                title,
                &own,
                &other,
                &format!("{ratio:.*}×", if ratio < 0.05 { 3 } else { 2 }),
                &wanted,
            ],
            met,
        );
    }

    fn row(&mut self, cells: [&str; 5], met: bool) {
        let verdict = if cells[4].is_empty() {
            ""
        } else if met {
            "met"
        } else {
            "MISSED"
        };
        println!("| {} | {verdict} |", cells.join(" | "));
        self.all_met &= met;
    }
}

fn prose(bytes: usize) -> String {
    let sentence =
        "The quick brown fox jumps over the lazy dog, and then takes a well-earned rest. ";
    sentence.chars().cycle().take(bytes).collect()
}

/// As good as random, and the same in every run.
fn scattered(index: usize) -> usize {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(index) as usize
}

fn time(mut command: Command) -> f64 {
    let started = Instant::now();
    assert!(command.stdout(Stdio::null()).status().unwrap().success());
    micros(started.elapsed())
}

fn micros(time: Duration) -> f64 {
    time.as_secs_f64() * 1e6
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn medians<const N: usize>(rounds: impl Iterator<Item = [f64; N]>) -> [f64; N] {
    let rounds: Vec<_> = rounds.collect();
    std::array::from_fn(|side| median(rounds.iter().map(|round| round[side]).collect()))
}

/// The sum of a process's memory figures whose names start so.
fn kibibytes(pid: u32, name: &str) -> u64 {
    let figures = std::fs::read_to_string(format!("/proc/{pid}/smaps_rollup")).unwrap();
    let lines = figures.lines().filter(|line| line.starts_with(name));
    lines.map(|line| line.split_whitespace().nth(1).unwrap().parse::<u64>().unwrap()).sum()
}
