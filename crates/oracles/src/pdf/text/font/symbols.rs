//! Fonts of symbols, and characters for private use.

use crate::pdf::text::glyph::Meaning;

/// The characters of two standard fonts, for the codes 33 to 126 and 161 to 254. A space stands
/// for a code without a character.
const SYMBOL: &str = "\
    !∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧ∆ΕΦΓΗΙϑΚΛΜΝΟ\
    ΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_ αβχδεφγηιϕκλμνοπθρστυϖωξψζ{|}∼\
    ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…  ↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉\
    ∠∇   ∏√⋅¬∧∨⇔⇐⇑⇒⇓◊⟨   ∑           ⟩∫⌠ ⌡         ";
const ZAPF_DINGBATS: &str = "\
    ✁✂✃✄☎✆✇✈✉☛☞✌✍✎✏✐✑✒✓✔✕✖✗✘✙✚✛✜✝✞✟✠✡✢✣✤✥✦✧★✩✪✫✬✭✮✯\
    ✰✱✲✳✴✵✶✷✸✹✺✻✼✽✾✿❀❁❂❃❄❅❆❇❈❉❊❋●❍■❏❐❑❒▲▼◆❖◗❘❙❚❛❜❝❞\
    ❡❢❣❤❥❦❧♣♦♥♠①②③④⑤⑥⑦⑧⑨⑩❶❷❸❹❺❻❼❽❾❿➀➁➂➃➄➅➆➇➈➉➊➋➌➍➎➏\
    ➐➑➒➓➔→↔↕➘➙➚➛➜➝➞➟➠➡➢➣➤➥➦➧➨➩➪➫➬➭➮➯ ➱➲➳➴➵➶➷➸➹➺➻➼➽➾";
const CODES_IN_LOWER_HALF: u8 = 94;

/// Parts of the names of fonts, in lower case.
const PICTURE_FONTS: &str = "wingdings webdings marlett sorts mtextra mt-extra";
const SIGN_FONTS: &str = "symbol dingbat awesome icons icomoon emoji mathextension mathitalic cmex cmsy \
    cmbsy cmmi msam msbm lasy lcircle line10 linew10 wasy stmary txsy txex pxsy pxex xyatip xybtip \
    xydash xycirc marvosym txmi pxmi euex eufm eufb eurm eurb eusm eusb esint";

/// Windows puts the codes of a font of symbols at this offset.
const SYMBOL_OFFSET: u32 = 0xF000;
/// Adobe puts small capitals and old-style digits at this offset from their Latin-1 codes.
const SMALL_CAPITAL_OFFSET: u32 = 0xF700;
/// What Windows has from U+F700 on: Thai letters and marks that are shifted to make room.
const SHIFTED_THAI: &str = "\u{E10}\u{E34}\u{E35}\u{E36}\u{E37}\u{E48}\u{E49}\u{E4A}\u{E4B}\u{E4C}\
    \u{E48}\u{E49}\u{E4A}\u{E4B}\u{E4C}\u{E0D}\u{E31}\u{E4D}\u{E47}\u{E48}\u{E49}\u{E4A}\u{E4B}\
    \u{E4C}\u{E38}\u{E39}\u{E3A}";

/// The kind of glyphs that a font has, as far as its name tells.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Repertoire {
    Letters,
    /// The standard font with Greek letters and mathematical signs.
    Symbol,
    ZapfDingbats,
    /// Pictures, at codes that the encoding takes for letters.
    Pictures,
    /// Signs and icons, some of which have no character.
    Signs,
}

impl Repertoire {
    pub(super) fn of(font_name: &[u8]) -> Self {
        let name = String::from_utf8_lossy(font_name).to_ascii_lowercase();
        // A subset has a random prefix that ends in a plus sign.
        let name = name.rsplit('+').next().unwrap_or_default();
        let has_any = |parts: &str| parts.split(' ').any(|part| name.contains(part));
        match name.split([',', '-']).next().unwrap_or_default() {
            "symbol" | "symbolmt" => Self::Symbol,
            "zapfdingbats" | "dingbats" => Self::ZapfDingbats,
            _ if has_any(PICTURE_FONTS) => Self::Pictures,
            _ if has_any(SIGN_FONTS) => Self::Signs,
            _ => Self::Letters,
        }
    }

    /// Returns a code's character in a standard font of symbols.
    pub(super) fn built_in(self, code: u8) -> Option<char> {
        let table = match self {
            Self::Symbol => SYMBOL,
            Self::ZapfDingbats => ZAPF_DINGBATS,
            _ => return None,
        };
        let index = match code {
            b' ' => return Some(' '),
            33..=126 => code - 33,
            161..=254 => code - 161 + CODES_IN_LOWER_HALF,
            _ => return None,
        };
        table.chars().nth(index.into()).filter(|character| *character != ' ')
    }

    /// Judges the text that a font gives for a glyph.
    pub(super) fn meaning(self, text: Option<String>) -> Meaning {
        let public = text.as_ref().and_then(|text| text.chars().map(|c| self.public(c)).collect());
        match public {
            Some(text) => Meaning::Text(text),
            None if self != Self::Letters => Meaning::Symbol,
            None if text.is_some() => Meaning::Private,
            None => Meaning::Unknown,
        }
    }

    /// Returns the character itself, or for a private one what it stands for, if that is known.
    fn public(self, character: char) -> Option<char> {
        let number = u32::from(character);
        match character {
            '\u{F020}' => Some(' '),
            '\u{F021}'..='\u{F0FF}' => self.built_in((number - SYMBOL_OFFSET) as u8),
            '\u{F6BE}' => Some('ȷ'),
            '\u{F700}'..='\u{F71A}' if self == Self::Letters => {
                SHIFTED_THAI.chars().nth((number - SMALL_CAPITAL_OFFSET) as usize)
            }
            '\u{F721}'..='\u{F7FF}' if self == Self::Letters => {
                char::from_u32(number - SMALL_CAPITAL_OFFSET)
            }
            '\u{E000}'..='\u{F8FF}' | '\u{F0000}'.. => None,
            _ => Some(character),
        }
    }
}
