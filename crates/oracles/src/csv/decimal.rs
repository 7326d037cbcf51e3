//! Reads numbers as tables write them, and looks for a decimal comma.

use super::cells::is_digits;
use super::header::Headed;
use super::reader::{Field, Quoting, Row};
use crate::answer::{NoAnswer, Result};

/// What stands between groups of three digits where the comma is the decimal sign.
const GROUP_SEPARATORS: [char; 6] = ['.', ' ', '\u{A0}', '\u{202F}', '\'', '’'];
/// The same where the point is.
const ENGLISH_GROUP_SEPARATORS: [char; 6] = [',', ' ', '\u{A0}', '\u{202F}', '\'', '’'];
/// What may stand around a number, besides a currency's code and white space.
const AFFIXES: &str = "+-−()%‰$€£¥₺₽₴₹";
/// Currencies that are not written as three capital letters.
const CURRENCY_WORDS: [&str; 8] = ["R$", "kr.", "kr", "zł", "Kč", "Ft", "руб.", "lei"];

#[derive(Clone, Copy)]
pub(super) enum DecimalSign {
    Point,
    Comma,
}

/// What the fields of one column have shown.
#[derive(Default, Clone)]
struct Column {
    /// `1,5` or `1.234,567`
    has_decimal_comma: bool,
    /// `1,234`
    has_decimal_or_thousands: bool,
    /// `1.5`, `1,234.5` or `1,234,567`
    has_english_number: bool,
    /// `1,2,3`, which shows that `1,2` is a list too.
    has_list: bool,
}

pub(super) fn has_decimal_comma(headed: &Headed) -> Result<bool> {
    let is_comma_separated = headed.table.separator == Some(b',');
    let header_width = headed.header.row.width();
    let mut columns: Vec<Column> = Vec::new();
    let mut may_have_split_number = false;
    let mut may_hide_rows = false;
    for row in headed.table.rows().skip(headed.header.index + 1) {
        let row = row?;
        columns.resize(columns.len().max(row.width()), Column::default());
        for (column, field) in columns.iter_mut().zip(&row.fields) {
            column.note(field.text);
        }
        may_have_split_number |=
            is_comma_separated && row.width() > header_width && has_split_number(&row);
        may_hide_rows |= row.may_hide_rows();
    }

    columns.retain(|column| !column.has_list);
    if columns.iter().any(|column| column.has_decimal_comma) {
        return Ok(true);
    }
    if may_hide_rows {
        return Err(NoAnswer::PartlyUnread);
    }
    let groups_thousands =
        is_comma_separated || columns.iter().any(|column| column.has_english_number);
    let is_unclear =
        !groups_thousands && columns.iter().any(|column| column.has_decimal_or_thousands);
    if is_unclear || may_have_split_number {
        return Err(NoAnswer::Ambiguous("what a comma between digits stands for"));
    }
    Ok(false)
}

/// Returns whether two neighbouring fields could be the halves of a number that lacks its quotes.
fn has_split_number(row: &Row) -> bool {
    let is_half = |field: &Field| {
        field.quoting == Quoting::Unquoted && is_digits(&bare_number(field.text).replace('.', ""))
    };
    row.fields.array_windows().any(|[left, right]| is_half(left) && is_half(right))
}

impl Column {
    fn note(&mut self, text: &str) {
        if !text.contains([',', '.']) {
            return;
        }
        let number = bare_number(text);
        if let Some((whole, fraction)) = number.split_once('.')
            && is_digits(fraction)
        {
            let is_plain = is_digits(whole) && fraction.len() != 3;
            self.has_english_number |= is_plain || is_grouped(whole, &[',']);
            return;
        }
        let Some((whole, fraction)) = number.split_once(',') else { return };
        if fraction.contains(',') {
            let is_thousands = is_grouped(number, &[',']);
            self.has_english_number |= is_thousands;
            self.has_list |= !is_thousands && number.split(',').all(is_digits);
        } else if is_grouped(number, &[',']) {
            self.has_decimal_or_thousands = true;
        } else if is_digits(whole) || is_grouped(whole, &GROUP_SEPARATORS) {
            self.has_decimal_comma |= match fraction.split_once(['e', 'E']) {
                Some((digits, power)) => is_digits(digits) && power.parse::<i32>().is_ok(),
                None => is_digits(fraction),
            };
        }
    }
}

/// Reads a number or an amount, which may have groups of digits. Accountants put a negative one in
/// parentheses.
pub(super) fn parse_number(text: &str, sign: DecimalSign) -> Option<f64> {
    if is_digits(text) {
        return text.parse().ok();
    }
    let (sign, group_separators) = match sign {
        DecimalSign::Point => ('.', &ENGLISH_GROUP_SEPARATORS),
        DecimalSign::Comma => (',', &GROUP_SEPARATORS),
    };
    let number = bare_number(text);
    let (whole, fraction) = number.split_once(sign).unwrap_or((number, "0"));
    if !is_digits(fraction) || !(is_digits(whole) || is_grouped(whole, group_separators)) {
        return None;
    }
    let mut digits = number.to_owned();
    digits.retain(|character| !group_separators.contains(&character));
    let size: f64 = digits.replace(sign, ".").parse().ok()?;
    Some(if text.contains(['-', '−', '(']) { -size } else { size })
}

/// Strips any sign, currency or percent sign.
fn bare_number(text: &str) -> &str {
    let is_affix = |character: char| {
        !character.is_ascii_alphanumeric()
            && (character.is_whitespace() || AFFIXES.contains(character))
    };
    let is_currency = |word: &str| {
        let word = word.trim_matches([' ', '\u{A0}', '-']);
        CURRENCY_WORDS.contains(&word)
            || (word.len() == 3 && word.bytes().all(|byte| byte.is_ascii_uppercase()))
    };
    let is_digit = |character: char| character.is_ascii_digit();
    let (Some(first), Some(last)) = (text.find(is_digit), text.rfind(is_digit)) else { return "" };
    let is_decoration = |side: &str| side.chars().all(is_affix) || is_currency(side);
    if is_decoration(&text[..first]) && is_decoration(&text[last + 1..]) {
        &text[first..=last]
    } else {
        ""
    }
}

/// Returns whether the text is an integer in several groups, such as `12,345`.
fn is_grouped(text: &str, separators: &[char]) -> bool {
    let Some((first, rest)) = text.split_once(separators) else { return false };
    is_digits(first)
        && first.len() <= 3
        && !first.starts_with('0')
        && rest.split(separators).all(|group| group.len() == 3 && is_digits(group))
}
