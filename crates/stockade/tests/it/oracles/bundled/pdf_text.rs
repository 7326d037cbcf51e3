//! The questions about a PDF's text.

use serde_json::{Value, json};

use super::{Case, check};
use crate::oracles::fixtures::{PDF, Pdf, TEXT, encrypted, flipped};
use crate::world;

const OPAQUE: &str = "BT /Opaque 9 Tf <0041> Tj ET";
const IMAGE: &str = "BI /W 1 /H 1 /BPC 8 /CS /G ID X EI";
const OCR: &str = "BI /W 1 /H 1 /BPC 8 /CS /G ID X EI BT 3 Tr /Missing 9 Tf (dear Zo\\353) Tj ET";
/// The parser of content stops at the stray bracket.
const STRAY_BRACKET: &str = "0 g ) BT /Missing 9 Tf (dear Zo\\353) Tj ET";
/// Only two of the percent signs start a comment.
const COMMENTED: &str = "BI /W 2 /H 1 /BPC 8 /CS /G ID %( EI BT /Missing % (font\n9 Tf \
    (5% \\) dear Zo\\353) % text\nTj ET";
const LATIN: &str = "/Subtype/Type1/BaseFont/Courier/Encoding/WinAnsiEncoding";

pub(super) fn cases() -> Vec<Case> {
    let pages = |contents| Pdf { contents, ..PDF }.bytes();
    let locked = encrypted("secret");
    let damaged = flipped(PDF.bytes(), b"\nendstream", -12);
    let stray = pages(&[STRAY_BRACKET]);
    let bullet = shown("/Subtype/TrueType/BaseFont/Wingdings", "(\\247) Tj");
    vec![
        (
            "pdf.contains",
            files![
                pages(&["", "/Words Do"]),
                pages(&[OPAQUE, OCR]),
                encrypted(""),
                pages(&[COMMENTED])
            ],
            files![pages(&["", "/Loop Do"]), pages(&["% (dear Zo\\353) Tj"]), bullet],
            files![locked, damaged, stray, pages(&[OPAQUE])],
        ),
        (
            "pdf.has-text-layer",
            files![pages(&["", "/Words Do"]), pages(&[OCR]), pages(&[OPAQUE])],
            files![pages(&[IMAGE, "BT /Missing 9 Tf ET", "/Loop Do"])],
            files![locked, damaged, stray, "text"],
        ),
        (
            "pdf.has-unreadable-text",
            files![pages(&[TEXT, OPAQUE]), shown(&renamed("/g7"), "(A) Tj")],
            files![pages(&[TEXT, "BT /Opaque 9 Tf ET"]), bullet],
            files![locked, damaged, "text"],
        ),
        (
            "pdf.image-only",
            files![pages(&[IMAGE, IMAGE])],
            files![pages(&[IMAGE, OCR]), pages(&[IMAGE, "/White Do"])],
            files![locked, damaged, "text"],
        ),
        (
            "pdf.text-on-every-page",
            files![pages(&[TEXT, "/Words Do", OCR])],
            files![pages(&[TEXT, IMAGE]), pages(&["", TEXT])],
            files![locked, damaged, stray, "text"],
        ),
    ]
}

/// Returns a page that runs text operators in a font, at a size of 10.
fn shown(font: &str, operators: &str) -> Vec<u8> {
    let page = format!("/Resources<</Font<</F<</Type/Font{font}>>>>>>");
    Pdf { page: &page, contents: &[&format!("BT /F 10 Tf {operators} ET")], ..PDF }.bytes()
}

/// Returns a font whose glyphs are 6 wide, and have these names from the code of `A` on.
fn renamed(names: &str) -> String {
    format!("/Subtype/Type1/BaseFont/Courier/Encoding<</Differences[65{names}]>>")
}

/// Returns a page with the characters from left to right, each as a glyph of its own.
fn drawn(characters: &str) -> Vec<u8> {
    let names: String = characters.chars().map(|c| format!("/uni{:04X}", u32::from(c))).collect();
    let codes: String = ('A'..='Z').take(characters.chars().count()).collect();
    shown(&renamed(&names), &format!("({codes}) Tj"))
}

/// Checks the answers for the needles that a file has, and for those that it has not.
#[track_caller]
fn assert_search(file: &[u8], present: &[&str], absent: &[&str], answer_for_absent: &Value) {
    let w = world();
    w.write_bytes("~/file", file);
    for (needles, expected) in [(present, &json!(1)), (absent, answer_for_absent)] {
        for needle in needles {
            let needle_file = std::fs::File::open(w.write("~/needle", needle)).unwrap();
            let mut command = w.stockade("oracle run pdf.contains ~/file --json");
            let report = w.finish(needle, command.stdin(needle_file)).json();
            assert_eq!(&report["result"], expected, "{needle}");
        }
    }
}

#[track_caller]
fn assert_reads(file: &[u8], present: &[&str], absent: &[&str]) {
    assert_search(file, present, absent, &json!(0));
}

#[test]
fn each_oracle_gives_both_answers_and_none_out_of_scope() {
    check(cases());
}

#[test]
fn a_search_tells_its_owner_the_pages() {
    let w = world();
    w.write_bytes("~/file", &Pdf { contents: &[TEXT, "", "/Words Do"], ..PDF }.bytes());
    w.run_answering("oracle run pdf.contains ~/file", "Zoë").ok().says("found on pages 1, 3");
}

#[test]
fn spelling_is_normalised_but_accents_and_case_count() {
    assert_reads(&drawn("it’s ﬁne\u{301}"), &["it's finé"], &["fine", "It's"]);
    assert_reads(&drawn("aq\u{303}"), &["aq\u{303}"], &["aq"]);
    let accents = renamed("/dieresis/dotlessi/.notdef");
    assert_reads(&shown(&accents, "[(naA) 600 (BvCe A)] TJ"), &["naïve ¨"], &["naive"]);
}

#[test]
fn only_a_hyphen_that_breaks_a_word_is_optional() {
    let file = shown(LATIN, "12 TL (a well-) Tj (known co-op, Posi-) ' (tion 12-) ' (34) '");
    let present = ["well-known co-op, Position", "wellknown", "Posi-tion", "12-34"];
    assert_reads(&file, &present, &["coop", "1234"]);
}

#[test]
fn text_is_read_where_it_stands_and_not_when_it_is_drawn() {
    let backwards = shown(LATIN, "36 0 Td (world) Tj -36 0 Td (hello) Tj");
    assert_reads(&backwards, &["hello world"], &["world hello"]);
    let filled_in = shown(LATIN, "(Total:) Tj 0 -50 Td (Date:) Tj 60 50 Td (12.50) Tj");
    assert_reads(&filled_in, &["Total: 12.50"], &[]);
    let table = shown(LATIN, "12 TL [(Posi-) -5000 (net)] TJ T* [(tion) -5600 (sum)] TJ");
    assert_reads(&table, &["Position", "net sum"], &["Position net"]);
    let bold = shown(LATIN, "[(a) 580 (al) 580 (ll) 580 (l in)] TJ");
    assert_reads(&bold, &["all in"], &["aa", "lll"]);
}

#[test]
fn scripts_are_read_in_the_order_of_typing() {
    assert_reads(&drawn("125 םולש"), &["שלום 125"], &["םולש", "521"]);
    assert_reads(&drawn("Acme Ltd \u{FEE1}\u{FEFC}\u{FEB3}"), &["سلام Acme Ltd"], &["مالس"]);
    assert_reads(&drawn("िकताब िस्थित"), &["किताब स्थिति"], &["कताबि"]);
    assert_reads(&drawn("น\u{E4D}\u{E49}า"), &["น้ำ"], &["นำ"]);
}

#[test]
fn a_needle_may_leave_out_vowel_points() {
    let marked = "/Span<</ActualText<FEFF0643064E062A064E0628064E>>>BDC (a) Tj EMC";
    let content = format!("BT /Embedded 12 Tf {marked} ET");
    let file = Pdf { contents: &[&content], ..PDF }.bytes();
    assert_reads(&file, &["كَتَبَ", "كتب"], &["كُتُب"]);
}

#[test]
fn actual_text_replaces_glyphs() {
    let file = shown(&renamed("/g7"), "(o) Tj /Span<</ActualText(ffi)>> BDC (Ax) Tj EMC (ce) Tj");
    assert_reads(&file, &["office"], &["x"]);
    let outlines = shown(LATIN, "ET /Span<</ActualText(Acme)>> BDC 0 0 9 9 re f EMC BT");
    assert_reads(&outlines, &["Acme"], &["x"]);
}

#[test]
fn predefined_cmaps_and_standard_symbols_need_no_embedded_font() {
    for (cmap, codes, text) in [
        ("GBK-EUC-H", "D6D041CEC4", "中A文"),
        ("90ms-RKSJ-V", "93FA967B", "日本"),
        ("KSCms-UHC-H", "C7D1B1B9", "한국"),
        ("UniCNS-UTF16-H", "81FA7063", "臺灣"),
    ] {
        let font = format!("/Subtype/Type0/Encoding/{cmap}/DescendantFonts[<<>>]");
        assert_reads(&shown(&font, &format!("<{codes}> Tj")), &[text], &["京"]);
    }
    assert_reads(&shown("/Subtype/Type1/BaseFont/Symbol", "(abg) Tj"), &["αβγ"], &["abg"]);
    assert_reads(&shown(LATIN, "(\\177 \\200\\t5\\r) Tj"), &["• €5"], &["6"]);
}

#[test]
fn a_map_to_unicode_overrules_the_encoding_even_where_it_is_silent() {
    let mapped = |map: &str, text: &str| {
        let font = format!("{LATIN}/ToUnicode 9 0 R/FontDescriptor<</FontFile 3 0 R>>");
        let map = format!("<</Length {}>>\nstream\n{map}\nendstream", map.len());
        let page = format!("/Resources<</Font<</F<<{font}>>>>>>");
        let contents = &[&format!("BT /F 10 Tf ({text}) Tj ET")[..]];
        Pdf { page: &page, contents, objects: &[&map], ..PDF }.bytes()
    };
    // The second entry is "fi" as Ghostscript 10.00 writes it.
    let map = "2 beginbfchar <41>\n<0416> <42> <66006900> endbfchar";
    assert_reads(&mapped(map, "AB"), &["Жfi"], &["A"]);
    assert_search(&mapped(map, "ABC"), &["Жfi"], &["C"], &Value::Null);
    assert_search(&mapped("1 beginbfchar <41>", "AB"), &[], &["Ж"], &Value::Null);
}

#[test]
fn what_is_only_likely_is_found_but_rules_nothing_out() {
    let bitmaps = "/Subtype/Type3/CharProcs<<>>/Encoding<</Differences[65/a65/a66/a67/a68]>>";
    assert_search(&shown(bitmaps, "(ABCD) Tj"), &["ABCD"], &["AB", "other"], &Value::Null);
    let check_mark = shown("/Subtype/TrueType/BaseFont/Wingdings", "(\\374) Tj");
    assert_search(&check_mark, &[], &["✓"], &Value::Null);
}

#[test]
fn fields_and_annotations_count_where_they_are_seen() {
    let page = "/Annots[<</Subtype/Widget/Parent<</FT/Tx/V<FEFF0041006E006E>>>>>\
        <</Subtype/Widget/FT/Tx/Ff 8192/V(secret)>><</Subtype/Widget/FT/Tx/F 2/V(hidden)>>\
        <</Subtype/Widget/FT/Ch/Ff 131072/V(fr)/Opt[[(fr)(France)][(es)(Spain)]]>>\
        <</Subtype/FreeText/Contents(typed)>><</Subtype/Text/Contents(folded)>>\
        <</Subtype/Stamp/AP<</N 3 0 R>>>>]";
    let file = Pdf { page, contents: &[""], ..PDF }.bytes();
    let present = ["Ann", "France", "typed", "dear Zoë"];
    assert_reads(&file, &present, &["secret", "hidden", "Spain", "folded"]);
}

#[test]
fn a_comment_between_operands_hides_nothing() {
    assert_reads(&Pdf { contents: &[COMMENTED], ..PDF }.bytes(), &["5% ) dear Zoë"], &["font"]);
    assert_reads(&shown(LATIN, "(once) Tj (more) %\nTj"), &["once more"], &["once once"]);
}

#[test]
fn a_latin_word_may_be_broken_inside_right_to_left_text() {
    let font = renamed("/uni05D0/uni05D1");
    for first_line in ["Inter- BA", "-Inter BA"] {
        let file = shown(&font, &format!("12 TL ({first_line}) Tj (AB national) '"));
        assert_reads(&file, &["אב International בא"], &["nationalInter"]);
    }
}

/// Returns a font's `FirstChar`, `LastChar` and `Widths`, from each code and its width.
fn widths(glyphs: &[(u8, u32)]) -> String {
    let width = |code| glyphs.iter().find(|glyph| glyph.0 == code).map_or(0, |glyph| glyph.1);
    let widths: String = (0..=255).map(|code| format!("{} ", width(code))).collect();
    format!("/FirstChar 0/LastChar 255/Widths[{widths}]")
}

#[test]
fn the_widths_of_tex_bitmaps_tell_their_encoding() {
    let bitmaps = |glyphs: &[(u8, u32)]| {
        let names: String = glyphs.iter().map(|(code, _)| format!("{code}/a{code} ")).collect();
        let codes: String = glyphs.iter().map(|(code, _)| format!("{code:02X}")).collect();
        let font = format!("/Subtype/Type3/CharProcs<<>>/Encoding<</Differences[{names}]>>");
        shown(&(font + &widths(glyphs)), &format!("<{codes}> Tj"))
    };
    let word = |ligature| [(ligature, 544), (b'l', 272), (b'm', 816), (b's', 386)];
    for ligature in [28, 12] {
        assert_reads(&bitmaps(&word(ligature)), &["films", "lm"], &["flms", "other"]);
    }
    assert_search(&bitmaps(&word(28)), &[], &["λμ"], &Value::Null);
    let greek = [(b'l', 500), (b'm', 550), (b'a', 550), (b'r', 500)];
    assert_search(&bitmaps(&greek), &[], &["lm", "other"], &Value::Null);
}

/// Returns a page from a producer, in a font whose map to Unicode may be object 9.
fn made_by(producer: &str, font: &str, map: &str, string: &str) -> Vec<u8> {
    Pdf {
        page: &format!("/Resources<</Font<</F<<{font}>>>>>>"),
        contents: &[&format!("BT /F 10 Tf {string} Tj ET")],
        objects: &[&format!("<</Length {}>>\nstream\n{map}\nendstream", map.len())],
        trailer: &format!("/Info<</Producer({producer})>>"),
        ..PDF
    }
    .bytes()
}

#[test]
fn a_font_whose_encoding_ghostscript_removed_is_known_by_its_widths() {
    let file = |glyphs: &[(u8, u32)]| {
        let font = "/Subtype/TrueType/FontDescriptor<</Flags 4/FontFile2 3 0 R>>".to_owned();
        made_by("GPL Ghostscript", &(font + &widths(glyphs)), "", "(Time)")
    };
    assert_reads(&file(&[(b'T', 611), (b'i', 222), (b'm', 833), (b'e', 556)]), &["im"], &["other"]);
    let renumbered = file(&[(b'T', 222), (b'i', 833), (b'm', 556), (b'e', 611)]);
    assert_search(&renumbered, &[], &["im", "other"], &Value::Null);
}

#[test]
fn what_a_producer_may_have_altered_is_not_ruled_out() {
    let mapped = format!("{LATIN}/ToUnicode 9 0 R");
    let map = "4 beginbfchar <41> <00FB> <42> <0034> <43> <0039> <44> <6600CF00> endbfchar \
        1 beginbfrange <61> <7A> <0061> endbfrange";
    let garbled = made_by("GPL Ghostscript", &mapped, map, "(Ale B itCs oDce)");
    assert_reads(&garbled, &["office"], &["other", "люди"]);
    assert_search(&garbled, &[], &["file", "а", "it's"], &Value::Null);
    assert_reads(&made_by("Other", &mapped, map, "(Ale B itCs)"), &[], &["file", "а", "it's"]);

    let font = "/Subtype/Type0/Encoding/Identity-H/DescendantFonts[<<>>]/ToUnicode 9 0 R";
    let map = "3 beginbfchar <0018> <0908> <0028> <002D> <0029> <002E> endbfchar";
    let mixed = made_by("GPL Ghostscript", font, map, "<001800280029>");
    assert_search(&mixed, &["ई"], &["other"], &Value::Null);
    assert_reads(&made_by("GPL Ghostscript", font, map, "<00180000>"), &["ई"], &["other"]);

    let ruled = made_by("pdfTeX", LATIN, "", "(order id)");
    assert_search(&ruled, &[], &["order_id"], &Value::Null);
    assert_reads(&ruled, &[], &["order_no"]);
}
