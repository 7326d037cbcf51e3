//! The ways in which servers write today's date.

use std::sync::LazyLock;
use std::time::{Duration, UNIX_EPOCH};

use regex::Regex;

const SECONDS_PER_DAY: u64 = 24 * 60 * 60;
/// A day in the year 9999, after which a date cannot be written.
const LAST_DAY: u64 = 2_932_800;
/// The first day of 1970 was a Thursday.
const WEEKDAYS: [&str; 7] =
    ["Thursday", "Friday", "Saturday", "Sunday", "Monday", "Tuesday", "Wednesday"];
#[rustfmt::skip]
const MONTHS: [&str; 12] = [
    "January", "February", "March", "April", "May", "June",
    "July", "August", "September", "October", "November", "December",
];

static TIME_OF_DAY: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"^[T ][0-9]{2}:[0-9]{2}(:[0-9]{2}(\.[0-9]{1,9})?)?").ok());

/// The spellings of a day and of its two neighbours, one of which is the date in any time zone.
/// Each day has the same spellings in the same order.
pub(super) fn around(day: u64) -> Vec<Vec<String>> {
    let day = day.clamp(1, LAST_DAY);
    (day - 1..=day + 1).filter_map(spellings).collect()
}

fn spellings(days_since_1970: u64) -> Option<Vec<String>> {
    let midnight = UNIX_EPOCH + Duration::from_secs(days_since_1970 * SECONDS_PER_DAY);
    let timestamp = humantime::format_rfc3339(midnight).to_string();
    let year = timestamp.get(..4)?;
    let month: usize = timestamp.get(5..7)?.parse().ok()?;
    let day: u8 = timestamp.get(8..10)?.parse().ok()?;
    let month_name = MONTHS.get(month - 1)?;
    let weekday = WEEKDAYS[(days_since_1970 % 7) as usize];
    let (short_weekday, short_month) = (&weekday[..3], &month_name[..3]);
    Some(vec![
        format!("{year}-{month:02}-{day:02}"),
        format!("{year}/{month:02}/{day:02}"),
        format!("{month}/{day}/{year}"),
        format!("{day} {month_name} {year}"),
        format!("{month_name} {day}, {year}"),
        format!("{month_name} {day:02}, {year}"),
        format!("{weekday}, {month_name} {day}, {year}"),
        format!("{weekday}, {month_name} {day:02}, {year}"),
        format!("{short_weekday} {short_month} {day:02} {year}"),
        format!("{short_weekday}, {day:02} {short_month} {year}"),
        format!("{weekday}, {day} {month_name} {year}"),
        format!("{short_month} {day}, {year}"),
        format!("{short_month} {day:02}, {year}"),
        format!("{day} {short_month} {year}"),
        format!("{day:02} {month_name} {year}"),
        format!("{year}-{month:02}-{day:02} ({weekday})"),
        format!("{weekday}, {year}-{month:02}-{day:02}"),
        format!("{month:02}/{day:02}/{year}"),
        format!("{day:02}/{month:02}/{year}"),
        format!("{day:02}.{month:02}.{year}"),
    ])
}

/// The time of day that the text starts with, as in a timestamp after its date.
pub(super) fn leading_time(text: &str) -> Option<&str> {
    Some(TIME_OF_DAY.as_ref()?.find(text)?.as_str())
}
