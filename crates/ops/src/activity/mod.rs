//! What was done in a period, by session and addon.

mod grants;
mod zone;

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use stockade_activity::Accumulator;
pub use stockade_activity::{
    AddonSummary, Approvals, Attention, Bucket, Concern, Counts, DenialSummary, Entry, Filter,
    FlowSummary, GrantState, Hosts, HostsSeen, LeftOut, Moment, NotAMoment, Period, SessionAddon,
    SessionSummary, Summary, Time, Timeline, ToolSummary, Zone,
};
use stockade_diagnostics::text;
use stockade_policy::rules::Rules;
use stockade_store::audit::PeriodReader;

use self::grants::GrantChecks;
pub use self::zone::local_zone;
use crate::context::Ops;
use crate::error::Error;
use crate::status::{WaitingCall, status};

/// The default is all of today.
#[derive(Debug, Clone, Default)]
pub struct Query {
    /// Without it, the period starts with its last day.
    pub since: Option<Moment>,
    pub until: Option<Moment>,
    pub filter: Filter,
}

/// Sums up a period, with the calls that wait now.
pub fn activity(ops: &Ops, query: &Query) -> Result<Summary, Error> {
    Ok(Activity::read(ops, query)?.summary(ops, &status(ops).waiting, usize::MAX))
}

/// A period that has been read, and that can be kept up to date without being read again. Its start
/// stays where it was, so "today" has to be read anew after midnight.
pub struct Activity {
    reader: PeriodReader,
    accumulator: Accumulator,
    filter: Filter,
    kept_since: Option<Time>,
    grant_checks: GrantChecks,
}

impl Activity {
    pub fn read(ops: &Ops, query: &Query) -> Result<Self, Error> {
        let zone = local_zone(ops);
        let now = Time::now();
        let period = period_of(query, now, &zone)?;
        let log = ops.store().audit_log();
        let oldest = log.oldest()?.map_or(now, |oldest| oldest.time.into());
        let timeline_start =
            period.since.max(zone.start_of_day(oldest.min(period.until.unwrap_or(now))));
        let mut activity = Self {
            reader: log.read_period(system_time(period.since), period.until.map(system_time))?,
            accumulator: Accumulator::new(period, query.filter.clone(), timeline_start, now),
            filter: query.filter.clone(),
            kept_since: None,
            grant_checks: GrantChecks::default(),
        };
        activity.update()?;
        // This is asked last, since a rotation may have deleted a file that was still to be read.
        let oldest = log.oldest()?.filter(|oldest| oldest.follows_deleted);
        activity.kept_since =
            oldest.map(|oldest| oldest.time.into()).filter(|time| *time > period.since);
        Ok(activity)
    }

    /// Takes in the records that were added since the last time, and returns whether any counted.
    pub fn update(&mut self) -> Result<bool, Error> {
        let before = self.accumulator.lines_counted();
        self.accumulator.advance_to(Time::now());
        self.reader.read(&mut |lines| self.accumulator.add_lines(lines))?;
        Ok(self.accumulator.lines_counted() != before)
    }

    /// Lists the latest `max_sessions` sessions, and puts the `waiting` calls first for attention.
    pub fn summary(&mut self, ops: &Ops, waiting: &[WaitingCall], max_sessions: usize) -> Summary {
        self.grant_checks.forget_outdated(ops);
        let rules = ops.readable_rules();
        let mut review =
            |denials: &mut [DenialSummary]| self.grant_checks.review(ops, &rules.config, denials);
        let mut summary = self.accumulator.summary(max_sessions, &mut review);
        summary.period.kept_since = self.kept_since;
        for addon in &mut summary.addons {
            addon.hosts_seen = hosts_seen(&rules, addon);
        }
        let waiting = waiting.iter().filter(|call| self.filter.admits(&call.addon, &call.session));
        summary.attention.splice(0..0, waiting.map(attention_for));
        summary
    }
}

fn period_of(query: &Query, now: Time, zone: &Zone) -> Result<Period, Error> {
    let until = query.until.map(|until| until.resolve(now, zone));
    let last_moment = until.map_or(now, |until| Time::from_seconds(until.seconds() - 1).min(now));
    let since = match query.since {
        Some(since) => since.resolve(now, zone),
        None => zone.start_of_day(last_moment),
    };
    if let Some(until) = until.filter(|until| *until <= since) {
        let [since, until] = [since, until].map(|time| zone.date_and_time(time));
        return Err(Error::EmptyPeriod { since, until });
    }
    Ok(Period {
        since,
        until,
        utc_offset_seconds: zone.utc_offset_seconds(since),
        kept_since: None,
    })
}

pub(crate) fn system_time(time: Time) -> SystemTime {
    UNIX_EPOCH + Duration::from_secs(time.seconds().unsigned_abs())
}

/// A launch's record says how much is seen of it. For a launch before the period, the entry does.
fn hosts_seen(rules: &Rules, addon: &AddonSummary) -> Option<HostsSeen> {
    let Some(entry) = rules.config.servers().find(|entry| *entry.name == addon.name) else {
        return addon.hosts_seen;
    };
    let is_remote = entry.transport.is_remote();
    let isolation = rules.addon_isolation(entry);
    let network = isolation.permissions().map(|permissions| &permissions.network);
    let is_offline = !is_remote && network.is_some_and(|network| network.is_closed());
    if addon.has_calls_without_session && !is_offline {
        return Some(HostsSeen::None);
    }
    let is_relayed =
        network.is_some_and(|network| !network.hosts().is_empty() || entry.has_bound_secret());
    addon.hosts_seen.or(Some(if is_remote || is_offline || is_relayed {
        HostsSeen::All
    } else if addon.hosts.hosts.is_empty() {
        HostsSeen::None
    } else {
        HostsSeen::Addresses
    }))
}

fn attention_for(call: &WaitingCall) -> Attention {
    let WaitingCall { id, addon, tool, .. } = call;
    let is_in_client = call.via == "client";
    let place = if is_in_client { "in the client" } else { "in a terminal" };
    let words = ["stockade", "requests", "allow", id];
    Attention {
        kind: Concern::Waiting,
        addon: Some(addon.clone()),
        session: Some(call.session.clone()),
        last: Time::parse(&call.since),
        count: 1,
        message: format!("a call of {addon}'s tool {tool} waits for your answer {place}"),
        next_step: Some(text::command_line(
            words[..if is_in_client { 2 } else { 4 }].iter().copied(),
        )),
    }
}
