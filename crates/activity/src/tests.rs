use super::*;

const START: i64 = 1_800_000_000 - 1_800_000_000 % 86_400;

fn at(second: i64) -> Time {
    Time::from_seconds(START + second)
}

fn accumulator(filter: Filter, now: i64) -> Accumulator {
    let period = Period { since: at(0), until: None, utc_offset_seconds: 0, kept_since: None };
    Accumulator::new(period, filter, at(0), at(now))
}

/// `members` has single quotes in place of JSON's.
fn add(accumulator: &mut Accumulator, second: i64, members: &str) {
    let line = format!("{{'time':'{}',{members}}}\n", at(second));
    accumulator.add_lines(line.replace('\'', "\"").as_bytes());
}

fn call(addon: &str, session: &str, outcome: &str) -> String {
    format!(
        "'event':'call','addon':'{addon}','tool':'t','outcome':'{outcome}','session':'{session}'"
    )
}

fn summary(accumulator: &Accumulator) -> Summary {
    accumulator.summary(usize::MAX, &mut |_| {})
}

#[test]
fn each_kind_of_record_is_counted_for_its_addon_and_its_session() {
    let mut sum = accumulator(Filter::default(), 100);
    add(&mut sum, -1, &call("web", "s1", "ok"));
    for outcome in ["ok", "error", "failed", "cancelled"] {
        add(&mut sum, 1, &call("web", "s1", outcome));
    }
    for members in [
        "'event':'call','addon':'fs','outcome':'ok','redacted':true,'masked':3,'client':'c'",
        "'event':'read','addon':'fs','redacted':true,'client':null",
        "'event':'call_refused','reason':'unknown'",
        "'event':'approval','addon':'fs','answer':'session'",
        "'event':'reached','addon':'web','hosts':['b.example','a.example']",
        "'event':'denied','addon':'web','denials':['was denied x'],'left_out':4",
        "'event':'flow','addon':'web','mode':'warn','message':'A story.'",
    ] {
        add(&mut sum, 2, &format!("{members},'session':'s2'"));
    }
    add(&mut sum, 0, "'event':'call','addon':'web','outcome':'ok'");
    add(&mut sum, 3, "'event':'install','addon':'other'");

    let summary = summary(&sum);
    let Counts { calls, errors, cancelled, refusals, denials, masked, flows, .. } = summary.totals;
    assert_eq!([calls, errors, cancelled, refusals, denials, masked, flows], [6, 2, 1, 1, 5, 4, 1]);
    assert_eq!(summary.totals.approvals, Approvals { asked: 1, allowed: 1, ..Default::default() });
    let addons: Vec<_> = summary.addons.iter().map(|a| (&*a.name, a.counts.calls)).collect();
    assert_eq!(addons, [("web", 5), ("fs", 1)]);
    let sessions: Vec<_> =
        summary.sessions.iter().map(|s| (s.id.as_deref(), s.counts.calls)).collect();
    assert_eq!(sessions, [(Some("s2"), 1), (Some("s1"), 4), (None, 1)]);
    assert_eq!((summary.session_count, summary.sessions[0].client.as_deref()), (2, Some("c")));
    assert_eq!(summary.sessions[0].addons[1].hosts.hosts.len(), 2);
    assert!(summary.sessions[1].addons[0].hosts.hosts.is_empty());
    let kinds: Vec<_> = summary.attention.iter().map(|attention| attention.kind).collect();
    assert_eq!(kinds, [Concern::Flow, Concern::Denied, Concern::Failing]);
    assert_eq!(summary.recent_events[0].event, "install");
}

#[test]
fn a_filter_hides_neither_lost_records_nor_damage() {
    let mut sum = accumulator(Filter { addon: Some("a".into()), session: Some("s".into()) }, 9);
    for (addon, session) in [("a", "s1"), ("a", "t1"), ("ab", "s1")] {
        add(&mut sum, 1, &call(addon, session, "ok"));
    }
    add(&mut sum, 1, "'event':'records_lost','count':7");
    sum.add_lines(b"\n\xff\n[]\n{\"event\":\"call\",\"time\":\"soon\"}\n{\"time\":\n");
    let summary = summary(&sum);
    assert_eq!([summary.totals.calls, summary.records_lost, summary.unreadable_lines], [1, 7, 4]);
    assert_eq!(summary.attention.len(), 2);
}

#[test]
fn what_is_approved_or_granted_since_needs_no_attention() {
    let mut sum = accumulator(Filter::default(), 9);
    add(&mut sum, 1, "'event':'withheld','addon':'a'");
    add(&mut sum, 1, "'event':'denied','addon':'a','denials':['was denied x'],'grant':'line'");
    let steps: Vec<_> = summary(&sum).attention.into_iter().flat_map(|a| a.next_step).collect();
    assert_eq!(steps, ["line", "stockade addon approve a"]);
    add(&mut sum, 2, "'event':'approve','addon':'a'");
    assert_eq!(sum.summary(9, &mut |denials| denials[0].state = GrantState::Granted).attention, []);
}

#[test]
fn past_the_limits_the_totals_stay_exact_and_the_newest_are_listed() {
    let mut sum = accumulator(Filter::default(), 30_000);
    for index in 0..25_000 {
        add(&mut sum, index, &call(&format!("a{}", index % 2500), &format!("s{index}"), "ok"));
        let whose = format!("'addon':'a0','session':'s{index}'");
        add(&mut sum, index, &format!("'event':'denied',{whose},'denials':['d{index}']"));
        add(&mut sum, index, &format!("'event':'reached',{whose},'hosts':['h{index}']"));
    }
    let summary = summary(&sum);
    assert_eq!((summary.totals.calls, summary.session_count), (25_000, 25_000));
    assert_eq!((summary.sessions.len(), summary.left_out.sessions), (10_000, 15_000));
    assert_eq!(summary.sessions[0].id.as_deref(), Some("s24999"));
    assert_eq!((summary.addons.len(), summary.left_out.records), (2000, 5000));
    assert!(summary.addons[0].hosts.has_more_hosts && !summary.addons[1].hosts.has_more_hosts);
    assert_eq!(summary.denials[0].what, "d24999");
    assert_eq!(summary.denials.len() as u64 + summary.left_out.attention, 25_000);
}

#[test]
fn the_latest_sessions_keep_their_addons_when_there_is_no_room_for_all() {
    let mut sum = accumulator(Filter::default(), 1000);
    for index in 0..60_000 {
        add(
            &mut sum,
            index / 100,
            &call(&format!("a{}", index % 100), &format!("s{}", index / 100), "ok"),
        );
    }
    let sessions = summary(&sum).sessions;
    let figures = |at: usize| {
        (sessions[at].counts.calls, sessions[at].addons.len(), sessions[at].has_more_addons)
    };
    assert_eq!([figures(0), figures(599)], [(100, 100, false), (100, 0, true)]);
}

#[test]
fn the_quick_reader_of_times_agrees_with_the_whole_parser() {
    let mut reader = time::TimeReader::default();
    for date in ["2026-12-01", "2028-02-29", "2026-02-30", "2026-12-0é", ""] {
        for rest in
            ["T23:59:59Z", "T24:00:00Z", "T23:59:60Z", "T0x:00:00Z", "T09:08:07.5+01:00", ""]
        {
            let text = format!("{date}{rest}");
            assert_eq!(reader.read(&text), Time::parse(&text), "{text}");
        }
    }
}

#[test]
fn a_timeline_that_has_grown_is_the_same_as_one_made_at_once() {
    let mut live = accumulator(Filter::default(), 0);
    let mut at_once = accumulator(Filter::default(), 86_399);
    for second in (0..86_400).step_by(97).chain([86_399]) {
        live.advance_to(at(second));
        for sum in [&mut live, &mut at_once] {
            add(sum, second, &call("a", "s", "ok"));
        }
    }
    assert_eq!(summary(&live), summary(&at_once));
    let Timeline { start, end, bucket_seconds, buckets } = summary(&live).timeline;
    assert_eq!((start, end, bucket_seconds, buckets.len()), (at(0), at(86_400), 900, 96));
}

#[test]
fn a_flow_without_a_story_still_reads_as_a_sentence() {
    let mut sum = accumulator(Filter::default(), 100);
    add(&mut sum, 1, "'event':'flow','addon':'web','mode':'block'");
    assert_eq!(summary(&sum).attention[0].message, "A call met the flow rule. It was blocked");
}
