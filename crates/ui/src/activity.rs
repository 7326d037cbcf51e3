//! Follows the audit log for the periods that the page shows, and cuts each summary down to size.

use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

use serde::Serialize;
use stockade_ops::activity::{
    Activity, Bucket, Moment, Query, Summary, Time, Timeline, local_zone,
};
use stockade_ops::{Error, Ops};

use crate::period::Period;
use crate::response::to_json;

const MAX_SESSIONS: usize = 100;
const MAX_ADDONS_IN_SESSION: usize = 20;
/// One more than the page lists, so that it knows when there are more.
const MAX_HOSTS_IN_SESSION: usize = 7;
const MAX_RECENT_CALLS: usize = 100;
/// A period that nobody has asked for in this time gives its memory back.
const PERIOD_LIFETIME: Duration = Duration::from_secs(600);
/// Without a new record, only the timeline's end and the denials' grants can change.
const ANSWER_LIFETIME: Duration = Duration::from_secs(4);

#[derive(Default)]
pub(crate) struct Periods(HashMap<Period, Followed>);

struct Followed {
    start: Time,
    activity: Activity,
    answer: Answer,
}

struct Answer {
    addon: Option<String>,
    made: Instant,
    json: String,
}

/// What `/api/activity` gives.
#[derive(Serialize)]
struct Shown {
    #[serde(flatten)]
    summary: Summary,
    /// For each addon, its calls in each bucket of the timeline, empty ones included.
    calls_by_addon: BTreeMap<String, Vec<u64>>,
}

impl Periods {
    /// Only `addon` comes with its tools, hosts and buckets.
    pub(crate) fn summary(
        &mut self,
        ops: &Ops,
        period: Period,
        addon: Option<String>,
    ) -> Result<String, Error> {
        let start = period.start(Time::now(), &local_zone(ops));
        self.0.retain(|_, followed| followed.answer.made.elapsed() < PERIOD_LIFETIME);
        // It is out of the table meanwhile, so that after a failure the period is read anew.
        let followed = match self.0.remove(&period).filter(|followed| followed.start == start) {
            Some(followed) => followed.updated(ops, addon)?,
            None => Followed::read(ops, start, addon)?,
        };
        let json = followed.answer.json.clone();
        self.0.insert(period, followed);
        Ok(json)
    }
}

impl Followed {
    fn read(ops: &Ops, start: Time, addon: Option<String>) -> Result<Self, Error> {
        let query = Query { since: Some(Moment::Exact(start)), ..Query::default() };
        let mut activity = Activity::read(ops, &query)?;
        let answer = Answer::new(ops, &mut activity, addon);
        Ok(Self { start, activity, answer })
    }

    fn updated(mut self, ops: &Ops, addon: Option<String>) -> Result<Self, Error> {
        let has_new_records = self.activity.update()?;
        let is_old = self.answer.made.elapsed() > ANSWER_LIFETIME;
        if has_new_records || is_old || self.answer.addon != addon {
            self.answer = Answer::new(ops, &mut self.activity, addon);
        }
        Ok(self)
    }
}

impl Answer {
    fn new(ops: &Ops, activity: &mut Activity, addon: Option<String>) -> Self {
        // The page has the waiting calls from the status.
        let summary = activity.summary(ops, &[], MAX_SESSIONS);
        let json = to_json(&cut_down(ops, summary, addon.as_deref()));
        Self { addon, made: Instant::now(), json }
    }
}

fn cut_down(ops: &Ops, mut summary: Summary, in_full: Option<&str>) -> Shown {
    let mut calls_by_addon = BTreeMap::new();
    for addon in &mut summary.addons {
        calls_by_addon.insert(addon.name.clone(), calls_in_each(&summary.timeline, &addon.buckets));
        if in_full != Some(&addon.name) {
            addon.buckets.clear();
            addon.tools.clear();
            addon.hosts.hosts.clear();
        }
    }
    for session in &mut summary.sessions {
        session.workspace = session.workspace.as_ref().map(|path| ops.abbreviate(path.as_ref()));
        session.addons.truncate(MAX_ADDONS_IN_SESSION);
        for addon in &mut session.addons {
            let hosts = &mut addon.hosts.hosts;
            *hosts = hosts.iter().take(MAX_HOSTS_IN_SESSION).cloned().collect();
        }
    }
    summary.recent_calls.truncate(MAX_RECENT_CALLS);
    for denial in &mut summary.denials {
        denial.what = with_short_paths(ops, &denial.what);
    }
    for denial in summary.recent_events.iter_mut().filter(|entry| entry.event == "denied") {
        denial.detail = denial.detail.as_deref().map(|what| with_short_paths(ops, what));
    }
    Shown { summary, calls_by_addon }
}

/// Writes `~` for the home folder, as the rest of the page does.
fn with_short_paths(ops: &Ops, sentence: &str) -> String {
    let shorten = |word: &str| {
        if word.starts_with('/') { ops.abbreviate(word.as_ref()) } else { word.to_owned() }
    };
    sentence.split(' ').map(shorten).collect::<Vec<_>>().join(" ")
}

fn calls_in_each(timeline: &Timeline, buckets: &[Bucket]) -> Vec<u64> {
    let index_of = |time: Time| {
        let index = (time.seconds() - timeline.start.seconds()) / timeline.bucket_seconds;
        usize::try_from(index).unwrap_or(0)
    };
    let mut calls = vec![0; index_of(timeline.end)];
    for bucket in buckets {
        if let Some(count) = calls.get_mut(index_of(bucket.start)) {
            *count += bucket.calls;
        }
    }
    calls
}
