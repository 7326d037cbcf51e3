//! Takes times and memory figures, and reduces several rounds to one figure.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

/// How often a measurement is repeated, unless the measurement has a count of its own.
pub(super) const ROUNDS: usize = 9;

/// Runs a command that must succeed, and returns how many microseconds the command took.
pub(super) fn micros_to_run(mut command: Command) -> f64 {
    let started = Instant::now();
    assert!(command.stdout(Stdio::null()).status().unwrap().success());
    micros(started.elapsed())
}

pub(super) fn micros(time: Duration) -> f64 {
    time.as_secs_f64() * 1e6
}

pub(super) fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// Returns the median of each of the `N` figures that every round yields.
pub(super) fn medians<const N: usize>(rounds: impl Iterator<Item = [f64; N]>) -> [f64; N] {
    let rounds: Vec<_> = rounds.collect();
    std::array::from_fn(|index| median(rounds.iter().map(|round| round[index]).collect()))
}

/// Adds up the figures in a process's `smaps_rollup` whose names start with `prefix`.
pub(super) fn memory_kib(pid: u32, prefix: &str) -> u64 {
    let figures = std::fs::read_to_string(format!("/proc/{pid}/smaps_rollup")).unwrap();
    let lines = figures.lines().filter(|line| line.starts_with(prefix));
    lines.map(|line| line.split_whitespace().nth(1).unwrap().parse::<u64>().unwrap()).sum()
}
