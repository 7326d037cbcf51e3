//! Tells whether JavaScript compiles a regular expression with the `u` flag, as Ajv does.
//!
//! That flag refuses much that Python and Go take, such as `\-`, `\Z` and `(?i)`. Only the syntax
//! is checked, which spares the gateway an engine and its Unicode tables. Rare valid forms, such as
//! a reference to a later group, are refused too.

const SYNTAX_CHARACTERS: &str = r"^$\.*+?()[]{}|/";
/// The names that `\p{…}` may have.
const PROPERTIES: &str = "C Cc Cf Cn Co Cs L LC Ll Lm Lo Lt Lu M Mc Me Mn N Nd Nl No P Pc Pd Pe Pf \
    Pi Po Ps S Sc Sk Sm So Z Zl Zp Zs Letter Mark Number Punctuation Symbol Separator Any ASCII \
    Alphabetic Lowercase Uppercase White_Space Emoji Emoji_Component Emoji_Modifier \
    Emoji_Presentation Extended_Pictographic Regional_Indicator ID_Start ID_Continue \
    Script=Arabic Script=Cyrillic Script=Greek Script=Han Script=Hangul Script=Hebrew \
    Script=Hiragana Script=Katakana Script=Latin";
const MAX_GROUPS: usize = 1000;

pub(super) fn is_valid(pattern: &str) -> bool {
    Parser { rest: pattern, captures: Vec::new() }.whole().is_some()
}

/// Each method returns `None` at a mistake.
struct Parser<'a> {
    rest: &'a str,
    /// The names of the capturing groups so far. One without a name has an empty one.
    captures: Vec<&'a str>,
}

/// What stands for one character of the subject.
enum Atom {
    Character(u32),
    /// Such as `\d`.
    Set,
}

impl<'a> Parser<'a> {
    fn whole(&mut self) -> Option<()> {
        // For each open group, whether a quantifier may follow it.
        let mut open_groups = Vec::new();
        let mut can_repeat = false;
        while let Some(next) = self.next() {
            can_repeat = match next {
                '(' => {
                    open_groups.push(self.group_start()?);
                    require(open_groups.len().max(self.captures.len()) <= MAX_GROUPS)?;
                    false
                }
                ')' => open_groups.pop()?,
                '*' | '+' | '?' | '{' => {
                    require(can_repeat)?;
                    self.quantifier(next)?;
                    false
                }
                '|' | '^' | '$' => false,
                '\\' if self.take("b") || self.take("B") => false,
                '\\' => {
                    self.reference_or_escape()?;
                    true
                }
                '[' => {
                    self.class()?;
                    true
                }
                ']' | '}' => return None,
                _ => true,
            };
        }
        require(open_groups.is_empty())
    }

    /// Returns whether a quantifier may follow the group.
    fn group_start(&mut self) -> Option<bool> {
        if ["?=", "?!", "?<=", "?<!"].iter().any(|lookaround| self.take(lookaround)) {
            return Some(false);
        }
        if self.take("?<") {
            let name = self.up_to('>')?;
            require(name.starts_with(|first: char| !first.is_ascii_digit()))?;
            require(name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'))?;
            require(!self.captures.contains(&name))?;
            self.captures.push(name);
        } else if !self.take("?:") {
            self.captures.push("");
        }
        Some(true)
    }

    fn quantifier(&mut self, first: char) -> Option<()> {
        if first == '{' {
            let bounds = self.up_to('}')?;
            let (least, most) = bounds.split_once(',').unwrap_or((bounds, ""));
            let least = number(least, 10)?;
            require(most.is_empty() || least <= number(most, 10)?)?;
        }
        self.take("?");
        Some(())
    }

    fn class(&mut self) -> Option<()> {
        self.take("^");
        while !self.take("]") {
            let first = self.class_atom()?;
            if !self.rest.starts_with("-]") && self.take("-") {
                match (first, self.class_atom()?) {
                    (Atom::Character(first), Atom::Character(last)) if first <= last => {}
                    _ => return None,
                }
            }
        }
        Some(())
    }

    fn class_atom(&mut self) -> Option<Atom> {
        match self.next()? {
            '\\' if self.take("-") => Some(Atom::Character('-'.into())),
            '\\' if self.take("b") => Some(Atom::Character(0x08)),
            '\\' => self.escape(),
            plain => Some(Atom::Character(plain.into())),
        }
    }

    fn reference_or_escape(&mut self) -> Option<()> {
        if self.take("k<") {
            let name = self.up_to('>')?;
            return require(!name.is_empty() && self.captures.contains(&name));
        }
        if self.rest.starts_with(|first| matches!(first, '1'..='9')) {
            let length = self.rest.bytes().take_while(u8::is_ascii_digit).count();
            let group = usize::try_from(self.digits(length, 10)?).ok()?;
            return require(group <= self.captures.len());
        }
        self.escape()?;
        Some(())
    }

    fn escape(&mut self) -> Option<Atom> {
        let code = match self.next()? {
            'd' | 'D' | 's' | 'S' | 'w' | 'W' => return Some(Atom::Set),
            'p' | 'P' if self.take("{") => {
                let name = self.up_to('}')?;
                return PROPERTIES.split(' ').any(|known| known == name).then_some(Atom::Set);
            }
            't' => 0x09,
            'n' => 0x0A,
            'v' => 0x0B,
            'f' => 0x0C,
            'r' => 0x0D,
            '0' if !self.rest.starts_with(|next: char| next.is_ascii_digit()) => 0,
            'c' => u32::from(self.next().filter(char::is_ascii_alphabetic)?) % 32,
            'x' => self.digits(2, 16)?,
            'u' if self.take("{") => number(self.up_to('}')?, 16).filter(|n| *n <= 0x10_FFFF)?,
            'u' => self.utf16_escape()?,
            sign if SYNTAX_CHARACTERS.contains(sign) => sign.into(),
            _ => return None,
        };
        Some(Atom::Character(code))
    }

    /// Two escapes that make a surrogate pair are one character.
    fn utf16_escape(&mut self) -> Option<u32> {
        let high = self.digits(4, 16)?;
        let low = self.rest.strip_prefix("\\u").and_then(|rest| number(rest.get(..4)?, 16));
        if let (0xD800..=0xDBFF, Some(low @ 0xDC00..=0xDFFF)) = (high, low) {
            self.rest = &self.rest[r"\uDC00".len()..];
            return Some(0x1_0000 + ((high - 0xD800) << 10) + (low - 0xDC00));
        }
        Some(high)
    }

    fn next(&mut self) -> Option<char> {
        let next = self.rest.chars().next()?;
        self.rest = &self.rest[next.len_utf8()..];
        Some(next)
    }

    fn take(&mut self, prefix: &str) -> bool {
        let Some(rest) = self.rest.strip_prefix(prefix) else { return false };
        self.rest = rest;
        true
    }

    fn up_to(&mut self, end: char) -> Option<&'a str> {
        let (taken, rest) = self.rest.split_once(end)?;
        self.rest = rest;
        Some(taken)
    }

    fn digits(&mut self, count: usize, radix: u32) -> Option<u32> {
        let (digits, rest) = self.rest.split_at_checked(count)?;
        self.rest = rest;
        number(digits, radix)
    }
}

fn number(digits: &str, radix: u32) -> Option<u32> {
    require(!digits.starts_with('+'))?;
    u32::from_str_radix(digits, radix).ok()
}

fn require(holds: bool) -> Option<()> {
    holds.then_some(())
}
