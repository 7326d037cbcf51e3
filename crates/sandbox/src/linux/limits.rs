//! The limits on a whole tree: its number of tasks, and its memory.

use std::os::fd::OwnedFd;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, geteuid};

use super::{procfs, tree};
use crate::task_limit::TaskLimit;
use crate::{Confinement, DEFAULT_MAX_TASKS, Namespaces, Support};

/// In namespaces, the inner keeper and the program's parent count as two of the user's tasks.
const OWN_TASKS: u32 = 2;

const TASK_SAMPLE_INTERVAL: Duration = Duration::from_millis(50);
const MIN_MEMORY_SAMPLE_INTERVAL: Duration = Duration::from_millis(10);
const MAX_MEMORY_SAMPLE_INTERVAL: Duration = Duration::from_secs(1);
/// Memory is sampled again before a tree that grows this fast would reach its limit.
const FASTEST_GROWTH_BYTES_PER_MILLISECOND: u64 = 8 << 20;

pub(super) fn max_tasks(confinement: &Confinement) -> u32 {
    confinement.max_tasks.unwrap_or(DEFAULT_MAX_TASKS)
}

/// Returns the program's RLIMIT_NPROC, if that is what limits its tasks.
pub(super) fn max_user_tasks(confinement: &Confinement, support: Support) -> Option<u64> {
    let others = match TaskLimit::of(support) {
        TaskLimit::ProcessIds | TaskLimit::Sampled => return None,
        TaskLimit::InUserNamespace if support.namespaces == Namespaces::None => 1,
        TaskLimit::InUserNamespace => OWN_TASKS.into(),
        TaskLimit::AboveUsersTasks => {
            // Counting the user's tasks takes time, and the default limit need not be exact.
            let quick_count = procfs::task_count().filter(|_| confinement.max_tasks.is_none());
            quick_count.unwrap_or_else(|| procfs::task_count_of_user(geteuid()))
        }
    };
    Some(others + u64::from(max_tasks(confinement)))
}

/// Measures the tree from time to time, for the limits that the kernel does not keep.
pub(super) struct Watchdog {
    max_bytes: Option<u64>,
    max_tasks: Option<u64>,
    next_sample: Instant,
    /// How the tree has passed a limit, once it has.
    excess: Option<String>,
    /// The program's standard error, on which the user learns why the tree was ended.
    stderr: Option<OwnedFd>,
}

impl Watchdog {
    pub(super) fn if_needed(
        confinement: &Confinement,
        support: Support,
        stderr: Option<&OwnedFd>,
    ) -> Option<Self> {
        let samples_tasks = TaskLimit::of(support) == TaskLimit::Sampled;
        let max_tasks = samples_tasks.then(|| max_tasks(confinement).into());
        let max_bytes = confinement.max_total_memory_bytes;
        if max_tasks.is_none() && max_bytes.is_none() {
            return None;
        }
        let stderr = stderr.and_then(|stderr| stderr.try_clone().ok());
        let next_sample = Instant::now() + MIN_MEMORY_SAMPLE_INTERVAL;
        Some(Self { max_bytes, max_tasks, next_sample, excess: None, stderr })
    }

    pub(super) fn time_to_next_sample(&self) -> Duration {
        self.next_sample.saturating_duration_since(Instant::now())
    }

    /// Takes a sample if one is due, and returns whether the tree has to be ended.
    pub(super) fn finds_excess(&mut self) -> bool {
        if !self.time_to_next_sample().is_zero() {
            return false;
        }
        let mut interval = MAX_MEMORY_SAMPLE_INTERVAL;
        if let Some(max_tasks) = self.max_tasks {
            if has_more_tasks_than(max_tasks) {
                self.excess =
                    Some(format!("had more than {max_tasks} processes (`limits.processes`)"));
                return true;
            }
            interval = TASK_SAMPLE_INTERVAL;
        }
        if let Some(max_bytes) = self.max_bytes {
            let Some(spare_bytes) = spare_memory(max_bytes) else {
                let mebibytes = max_bytes.div_ceil(1 << 20);
                self.excess =
                    Some(format!("used more than {mebibytes} MiB (`limits.total_memory`)"));
                return true;
            };
            let safe = Duration::from_millis(spare_bytes / FASTEST_GROWTH_BYTES_PER_MILLISECOND);
            interval = safe.clamp(MIN_MEMORY_SAMPLE_INTERVAL, interval);
        }
        self.next_sample = Instant::now() + interval;
        false
    }

    /// Says why the tree was ended, if that was for a limit. A full pipe gets no message.
    pub(super) fn report(&self) {
        let (Some(excess), Some(stderr)) = (&self.excess, &self.stderr) else { return };
        let mut polled = [PollFd::new(stderr, PollFlags::OUT)];
        if poll(&mut polled, Some(&Timespec::default())) == Ok(1) {
            let message = format!("stockade: it was ended, since it {excess}\n");
            let _ = rustix::io::write(stderr, message.as_bytes());
        }
    }
}

fn has_more_tasks_than(max_tasks: u64) -> bool {
    // The machine's total is one read, and usually settles the matter.
    if procfs::task_count().is_some_and(|total| total <= max_tasks) {
        return false;
    }
    tree::descendants().into_iter().map(procfs::thread_count).sum::<u64>() > max_tasks
}

/// Returns how much more memory the tree may use, or `None` if it uses too much already.
fn spare_memory(max_bytes: u64) -> Option<u64> {
    let processes = tree::descendants();
    let total = |measure: fn(Pid) -> u64| processes.iter().copied().map(measure).sum::<u64>();
    // The quick measure counts a shared page once for each process, so it only ever overstates.
    max_bytes
        .checked_sub(total(procfs::resident_bytes))
        .or_else(|| max_bytes.checked_sub(total(procfs::proportional_bytes)))
}
