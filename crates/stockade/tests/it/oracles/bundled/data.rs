//! The questions about any file, text, CSV, JSON and YAML.

use super::{Case, check};
use crate::oracles::fixtures::{PDF, png};
use crate::world;

const TEN_MIB: usize = 10 << 20;
/// Far deeper than a recursive parser could follow.
const VERY_DEEP: usize = 200_000;
const UTF32_WITH_MARK: &[u8] = b"\xFF\xFE\0\0a\0\0\0";
/// Either separator gives this table two columns.
const COMMA_OR_SEMICOLON: &str = "a,b;c\nd,e;f\n";
/// The quote draws the later rows into its field.
const UNCLOSED_QUOTE: &str = "id,name\n1,\"Ann\n\nid,name\n2,Bob\n";

pub(super) fn cases() -> Vec<Case> {
    [text_cases(), separator_cases(), row_cases(), header_cases(), json_cases(), yaml_cases()]
        .concat()
}

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{FEFF}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

fn nested(depth: usize, innermost: &str) -> String {
    format!("{}{innermost}{}", "[".repeat(depth), "]".repeat(depth))
}

fn text_cases() -> Vec<Case> {
    let binary = png(false);
    let utf16 = utf16("dear Zoë");
    vec![
        ("file.non-empty", files!["\0"], files![""], files![]),
        ("file.over-10mib", files![vec![0; TEN_MIB + 1]], files![vec![0; TEN_MIB]], files![]),
        ("text.valid-utf8", files!["é", ""], files![b"\xE9"], files![]),
        (
            "text.contains",
            files!["a\ndear Zoë,", utf16],
            files!["Dear Zoë"],
            files![binary, PDF.bytes(), b"dear Zo\xEB", b"dear Zo\xC3\xAB \xE2\x82"],
        ),
        ("text.has-bom", files!["\u{FEFF}a", utf16], files!["a"], files![binary]),
        (
            "text.has-any-bom",
            files!["\u{FEFF}", utf16, UTF32_WITH_MARK, b"\0\0\xFE\xFF"],
            files!["", b"\xEF\xBB", "a\u{FEFF}", binary],
            files![],
        ),
        (
            "text.is-utf16",
            files![utf16, b"\xFE\xFF\0a"],
            files!["\u{FEFF}a", b"\xE9", UTF32_WITH_MARK],
            files![b"a\0b\0"],
        ),
        ("text.has-nul-byte", files![binary, utf16], files!["", b"\xE9"], files![]),
        (
            "text.has-bidi-control",
            files!["a\u{202E}b", "\u{2066}"],
            files!["שלום\u{200F}", ""],
            files![b"\xE2\x80\xAE\xFF"],
        ),
        (
            "text.has-control-character",
            files!["a\r\n\x1A", "\u{85}"],
            files!["a\t\u{200B}\r\n", utf16],
            files![binary, b"\x85"],
        ),
        ("text.has-replacement-character", files!["Zo\u{FFFD}"], files!["Zo?"], files![b"Zo\xEB"]),
        (
            "text.has-mojibake",
            files!["CafÃ©", "KÃ–LN", "HÃ”TEL", "Â£5", "itâ€™s", "Ð”Ð°", "ï»¿id", "Ã\u{89}cole"],
            files!["Café", "SÃO PAULO", "“IRMÃ”", "Âge", "„Fuß“", ""],
            files![b"Caf\xE9"],
        ),
        ("text.has-cr-line-endings", files!["a\rb", "a\r\r\n"], files!["a\r\nb\n"], files![binary]),
        ("text.has-mixed-line-endings", files!["a\r\nb\n"], files!["a\r\nb\r\n"], files![binary]),
    ]
}

fn separator_cases() -> Vec<Case> {
    let binary = png(false);
    let late_comma = format!("name\n{}Lee, Ann\n", "Bob\n".repeat(2000));
    vec![
        (
            "csv.consistent-columns",
            files![
                "a,b\r\n\"1,\n2\",3\r\n",
                "\u{FEFF}a;b, c\n1,5;2\n3;4",
                "name\n\"Lee, Ann\"\nBob\n",
                "id,size\n1,5\" disk\n\n",
                "link\nhttp://a/b\nhttp://c/d\n",
                "note\n\"a, b\"\nc; d\ne\n",
                COMMA_OR_SEMICOLON,
            ],
            files![
                "a,b\n1,2,3",
                "a,b\n1,\"x\n2",
                "a\tb\n1",
                "Sales report\nid,name\n1,Ann\n2,Bob,extra",
                "Sales, March\nitem;price\nTea;1,5\n",
                "a;b,c\n1;x,5\n2;y,5;extra\n3;z\n",
                "sep=;\na;b;c\n1;2;3\n",
            ],
            files![
                binary,
                "",
                "name\nLee, Ann\nBob\n",
                late_comma,
                "a^b\n1^2^3\n",
                "a,b\n1,\"x\n2,3,\"y\"\n",
                "[\n1,\n2\n]",
                "<html>\n"
            ],
        ),
        (
            "csv.parses-strictly",
            files!["a,b\r\n\r\n\"1\"\"\n\",2\r", "a;b\n1;2;3", "a,b\rc\n1,2"],
            files!["", "a,b\n1,5\" disk", "a,b\n\"1\"x,2", "a;b\n1,5;2", "\u{FEFF}\"a\"", binary],
            files![],
        ),
        (
            "csv.separator-is-comma",
            files![
                "id,tags\n1,a;b;c\n2,d;e;f\n",
                "id,code\n1,2|3\n2,4|5\n",
                "a, b\n1, 2\n",
                "Title\n1,2,3\n4,5,6\n",
                "a,b;;\n1,2;;\n",
                "sep=;\na,b\n1,2\n",
            ],
            files![
                "1,5;2,5\n3,5;4,5\n",
                "\"a,b\"\n\"c,d\"\n",
                "\"a,b,c\";\"d\"\n\"e,f,g\";\"h\"\n"
            ],
            files![COMMA_OR_SEMICOLON, "price\n1,5\n2,5\n", b"a,b\n\xE9,1"],
        ),
        (
            "csv.separator-is-semicolon",
            files![
                "name;city, country\nAnn;Paris, France\n",
                "Sales, March\nBy Ann, Leeds\nitem;price\nTea;1,5\nJam;2,5\n",
                format!("sep=;\n{COMMA_OR_SEMICOLON}"),
            ],
            files!["a,b\n1,x;y\n", "name\nAnn\n"],
            files![COMMA_OR_SEMICOLON, "id,name\n1,Ann\n2;Bob\n3;Cy\n4;Di\n"],
        ),
        (
            "csv.separator-is-tab",
            files!["a\tb\n1,2,3\t4,5,6\n", utf16("a\tb\r\n1\t2\r\n")],
            files!["a,\tb\n1,\t2\n", COMMA_OR_SEMICOLON],
            files![binary, "Sales, March\na\tb, c\nd,e,f\tg\nh,i,j,k\tl\nm,n,o\tp\n"],
        ),
        (
            "csv.has-one-column",
            files!["\"id,name\"\n\"1,Ann\"\n", "time\n10:30\n11:00\n"],
            files!["id;name\n1;Ann\n", COMMA_OR_SEMICOLON],
            files!["name\nLee, Ann\nBob\n", "id:name\n1:Ann\n", "\"a, b\"\nc; d\n1; 2\n3; 4\n"],
        ),
        (
            "csv.separator-is-pipe",
            files!["a|b\nx, y|z\n", "a | b\n1 | 2\n"],
            files!["a,b\n1,x|y|z\n"],
            files![b"\x83\x7C\n\x83\x7C\n"],
        ),
    ]
}

fn row_cases() -> Vec<Case> {
    vec![
        (
            "csv.has-quoting-error",
            files![
                "a,b\n1,5\" disk\n",
                "a;b\n\"x\"y;2\n",
                "a,b\n1,\"say \\\"hi\\\"\"\n",
                "a,b\nLee\\, Ann,2\n",
                UNCLOSED_QUOTE,
            ],
            files!["\u{FEFF}\"a\";\"b\"\n\"5\"\" disk\";\"\"\n", "a,b\nC:\\,\"D:\\\"\n"],
            files!["", "\"a\" \"b\"\n\"c\" 1\n"],
        ),
        (
            "csv.has-multiline-field",
            files!["a;b\n1;\"x\r\ny\"\n"],
            files!["a,b\n1,5\" disk\n2,3\" disk\n", "a,b\n1,\"x\\ny\"\n"],
            files![UNCLOSED_QUOTE],
        ),
        (
            "csv.has-blank-row",
            files!["a,b\n\n1,2\n", "a;b\n1;2\n;\n", "a,b\r\r\n1,2\r\r\n", "a,b\n1,2\n\n"],
            files!["a,b\n1,\"x\n\ny\"\n,2\n"],
            files![UNCLOSED_QUOTE],
        ),
        (
            "csv.has-footer-rows",
            files![
                "item,price\nTea,1\nJam,2\nTotal,3\n",
                "id|name\n1|Ann\n2|Bob\n(2 rows)\n",
                "id,name,age\n1,Ann,30\n2,Bob,40\nExported by Ann,,\n",
                "name,city\nAnn,Paris\nBob,Rome\n\nConfidential\n",
                "name,city\nAnn,Paris\nBob,Rome\nSource: survey\n",
                "note,sum\n,1\n,2\nx,3\nTotal: 6,\n",
                "day,sum\n2024-01-02,5\nTotal sales,5\n",
                "name,city\nAnn Lee,Paris\nBob,Rome\n2 rows,\n",
                "Tag;Text;Betrag;Währung\n1.3.;a;-1.210,50;EUR\n2.3.;b;10,00;EUR\n;Summe;-1.200,50;EUR\n",
                "day,text,sum\n2024-01-02,a,1.10\n2024-01-03,b,2.20\n,,3.30\n",
                "day,text,sum\n2024-01-02,a,1.10\n2024-01-03,b,2.20\n2024-01-31,Total,3.30\n",
                "item,sum\na,\"$1,200.00\"\nb,($200.00)\nNet total,\"$1,000.00\"\n",
                "item,share\na,33.3\nb,33.3\nc,33.3\nTotal,100\n",
                "item,sum\na,1\nb,2\nSubtotal,3\nc,4\nSubtotal,4\nTotal,7\n",
                "item,unit,sum\na,x,10\nb,y,20\nc,z,5\nUkupno,,35\n",
                "item,sum,note\na,1,x\nb,2,y\nTotal,2 items,\n",
                "D,1,5\nD,2,6\nD,3,7\nT,3\n",
                format!("item,sum\n{}Total,4000\n", "a,1\nb,3\n".repeat(1000)),
            ],
            files![
                "name,city,age\nAnn,Paris,30\nBob Lee,,\n",
                "name,city\nAnn,Paris,extra\nBob 2,Rome\n",
                "firm,country\nShell,UK\nTotal,France\n",
                "id,name,age\n1,Ann,30\n2,Bo",
                "a,b\n1,2\n\n",
                "film,year,note\nHeat,1995,a\nAlien,1979,b\nTotal Recall,1990,\n",
                "dish,price\nSoup,3\nTea,2\nDim sum,7\n",
                "id,shop,sum\n1,Shell,30\n2,BP,20\n3,Total,25\n",
                "name,count\na,1\nb,1\nc,1\nd,3\n",
            ],
            files![
                "name,city\nAnn,Paris\nBob\n",
                "firm,staff\nShell,5\nTotal Energies,6\n",
                "firm,staff\nShell,300\nBP,200\nTotal,250\n",
                "item,sum\na,10\nb,20\nTotal rows,2\n",
                "name,age,city\nAnn,1,Rome\nBob,3,Oslo\nMary Jane Smith,,\n",
                "name,age,city\nAnn Lee,1,Rome\nBob,3,Oslo\nStudio 54,,\n",
                "code,name,price\n1001,Tea,3\n1002,Jam,4\nGIFT,Card,\n",
                UNCLOSED_QUOTE
            ],
        ),
        (
            "csv.has-shortened-number",
            files!["a,b\nx,4.00638E+12\n", "a;b\nx;4,00638E+12\n", "a,b\nx,1E+11\n"],
            files!["a,b\n4006381333931,1.5E+10\n1.5E-12,SIZE+12\n"],
            files![UNCLOSED_QUOTE],
        ),
        (
            "csv.has-decimal-comma",
            files!["a;b\nx;1,5\n", "a,b\nx,\"-1.234,50 €\"\n", "a\tb\nx\t0,125\n"],
            files![
                "a,b\n1,5\n",
                "a,b\nx,\"1,234\"\n",
                "a;b\nx;1,234\ny;2.5\n",
                "a;b\nx;1,2\ny;1,2,3\n",
                "a;b\nx;rooms 1,2\n",
            ],
            files!["a;b\nx;1,234\n", "item,price\nTea,1,50\n"],
        ),
    ]
}

fn header_cases() -> Vec<Case> {
    vec![
        (
            "csv.has-title-rows",
            files![
                "Sales report\nid,name\n1,Ann\n",
                "Sales report;;\n;;\nname;city;country\nAnn;Paris;France\n",
                "Sales report,\nid,name\n1,Ann\n",
                "H,2024-03-01,v1\nid,2023\n1,5\n2,6\n",
                "# By Ann, Leeds\n# March\na,b\n1,2\n",
                "Sales, March\nid,name\n1,Ann\n",
                "Owner:,Ann\n\nname,city\nAnn,Paris\n",
                "sep=;\na;b\n1;2\n",
                "Sales, March, Leeds\nid,name\n1,Ann\n2,Bob\n",
                "Account:;12\nMonth:;March\nday;text;sum\n1;Tea;2\n",
            ],
            files![
                ",name\n0,Ann\n",
                "id,name,\n1,Ann,\n",
                "name,age\n1,Ann,30\n2,Bob,40\n",
                "name,city\nAnn,\nBob,Rome\n",
                "name\nAnn\n",
            ],
            files![
                "Report,\nname,city\nAnn,Paris\n",
                "id,,\n1,Ann,30\n",
                "name,age,note\nAnn,unknown\nBob,3\nCy,4\n"
            ],
        ),
        (
            "csv.has-duplicate-headers",
            files!["id,name,\"id\"\n1,Ann,2\n", "Report\na;a\n1;2\n"],
            files!["id,ID,,\n1,1,1,1\n", "Report;;\na;b;c\n1;2;3\n"],
            files!["0,0,1\n1,0,1\n", "Ann,0,0\nBob,1,2\n"],
        ),
        (
            "csv.has-only-header",
            files!["id,name", "id,name\n,\n\n"],
            files!["id,name\n\n1,Ann", "name\nAnn\n"],
            files!["", "1,Ann\n"],
        ),
        (
            "csv.has-empty-header",
            files![
                ",name\n0,Ann\n",
                ",0,1\n0,5,6\n",
                "a;b;\n1;2;\n",
                "a,b,\nc,d,e\nf,g,h\n",
                "a,b\n1,2,\n3,4,\n"
            ],
            files!["Report,,\na,b,c\n1,,\n", "a,b\n1,2\n3,4,5\n6,7\n"],
            files![""],
        ),
        (
            "csv.has-padded-header",
            files!["id, name\n1,Ann\n", "id;\"name\u{A0}\"\n1;Ann\n", "\u{FEFF}\u{FEFF}id,name\n"],
            files!["\u{FEFF}id,first name\r\n1, Ann \r\n"],
            files![b"id\xA0,name\n"],
        ),
        (
            "csv.has-repeated-header",
            files!["a,b\n1,2\na,b\n3,4\n", "\u{FEFF}\"a\",\"b\"\n1,2\n\u{FEFF}\"a\",\"b\"\n"],
            files!["a,b\n1,2\n1,2\na,c\n", "a,b\n1,\"x\na,b\n\"\n"],
            files![UNCLOSED_QUOTE],
        ),
    ]
}

fn json_cases() -> Vec<Case> {
    let binary = png(false);
    let missing_comma = "[1 2, NaN, /* c */]";
    let look_alikes = r#"{"a": "// b /* c */ ,] NaN 'd' \\ud800 99999999999999999999"}"#;
    vec![
        (
            "json.parses",
            files!["\u{FEFF}{\"a\":[1e999]}", nested(VERY_DEEP, ""), r#""\ud800""#],
            files!["{\"a\":1,}", "", b"\"\xE9\""],
            files![binary],
        ),
        ("json.parses-strictly", files![" 1\n"], files!["\u{FEFF}1", "", "{}{}", binary], files![]),
        (
            "jsonl.parses",
            files!["{\"a\":1}\r\n[2]\r\n", "1"],
            files!["{\n\"a\": 1\n}", "1\n\n2\n", "{}{}\n", "\u{FEFF}1\n", ""],
            files![binary],
        ),
        (
            "json.has-duplicate-keys",
            files![
                r#"[{"a":1,"\u0061":2}]"#,
                "{}\n{\"a\":1,\"a\":2}\n",
                nested(VERY_DEEP, r#"{"a":1e999,"b":{},"a":2}"#)
            ],
            files![r#"{"a":{"a":null}}"#, "{\"a\":1}\n{\"a\":2}\n", r#"{"\ud800":1,"\ud801":2}"#],
            files!["{"],
        ),
        (
            "json.nesting-over-64",
            files![nested(64, "{}"), nested(VERY_DEEP, "")],
            files![nested(64, "\"[\""), "1"],
            files!["[".repeat(65), "[1,]"],
        ),
        (
            "json.has-nonstandard-syntax",
            files!["{a: 1}", "['a']", "[None]", "[01]", "[1.]", "[\"a\tb\"]", r#"["C:\users"]"#],
            files![look_alikes, "{}\n{}\n", "[1,", "[1.", r#"["\u00"#, "[-0.5e+1]"],
            files![missing_comma, "a,b\n1,2\n"],
        ),
        (
            "json.has-comments",
            files!["// a\n{}", "[/* a */]", "[1, # a\n2"],
            files![look_alikes, "['//']"],
            files![missing_comma, "# Title\n"],
        ),
        (
            "json.has-trailing-comma",
            files!["[1, /* a */ ]", "{\"a\":1,}"],
            files![look_alikes, "[1,"],
            files![missing_comma, "[,]"],
        ),
        (
            "json.has-nan-or-infinity",
            files!["[NaN]", "{}\n{\"a\":-Infinity}\n"],
            files![look_alikes, "{NaN: 1e999}"],
            files![missing_comma],
        ),
        (
            "json.truncated",
            files!["[1,", "{\"a\":tr", "[1e", b"[\"Zo\xC3", "[NaN, \"a\n", utf16("[\"a\"]")[..9]],
            files![look_alikes, "[1 2", "[1]]", "{\n\"a\": \"b\n}\n"],
            files!["", "<html>", b"[1]\xE9", binary],
        ),
        (
            "json.has-lone-surrogate",
            files![r#"["\ud83d"]"#, r#"{"\ude00\ud83d\ude00":1}"#],
            files![look_alikes, r#"["\ud83d\ude00"]"#, r#"["\ud83d\ud"#],
            files![missing_comma],
        ),
        (
            "json.has-unsafe-number",
            files!["[-9007199254740993]", "1e309"],
            files![look_alikes, "[9007199254740992, 1e308, 0.12345678901234567890]"],
            files![missing_comma],
        ),
        (
            "json.has-multiple-values",
            files!["{}{}", "[\n1\n]\n[\n2", "1\n2\n"],
            files!["[{},\n{}]\n", "{} // {}", "[1,"],
            files![missing_comma, ""],
        ),
        (
            "json.is-array",
            files!["\u{FEFF} []", "[{"],
            files!["{\"a\":[]}", "[1]\n[2]\n", "\"[]\""],
            files!["[section]\nkey=1\n"],
        ),
    ]
}

fn yaml_cases() -> Vec<Case> {
    // Expanded, the last alias would stand for 2^64 scalars.
    let mut doubling = String::from("k0: &k0 x\n");
    for level in 1..=64 {
        doubling += &format!("k{level}: &k{level} [*k{0}, *k{0}]\n", level - 1);
    }
    vec![
        (
            "yaml.parses",
            files![doubling, "a: !Ref b\na: [\n  1\n]\n", utf16("a: 1"), ""],
            files!["a:\n\tb: 1\n", "a: b: c\n", "a: *b\n", "a: \"b\n", b"a: \xE9"],
            files![png(false), nested(VERY_DEEP, "")],
        ),
        (
            "yaml.has-duplicate-keys",
            files!["- a: 1\n  b: {}\n  \"a\": 2\n", "{1: a, 0x1: b}", "&k a: 1\n*k : 2\n"],
            files![doubling, "1: a\n'1': a\n", "a: &a {b: 1}\nc: {<<: *a, b: 2}\n---\na: 1\n"],
            files!["a: [\n", "[a]: 1\n[a]: 2\n"],
        ),
        (
            "yaml.has-multiple-documents",
            files!["a: 1\n---\nb: 2\n", "a: 1\n---\n"],
            files!["---\na: |\n  ---\n...\n", ""],
            files!["a: [\n"],
        ),
    ]
}

#[test]
fn each_oracle_about_text_gives_both_answers_and_none_out_of_scope() {
    check(text_cases());
}

#[test]
fn a_table_is_read_with_the_separator_that_it_uses() {
    check(separator_cases());
}

#[test]
fn flawed_rows_are_told_from_their_look_alikes() {
    check(row_cases());
}

#[test]
fn the_header_is_found_below_any_title() {
    check(header_cases());
}

#[test]
fn each_oracle_about_json_gives_both_answers_and_none_out_of_scope() {
    check(json_cases());
}

#[test]
fn the_reason_for_no_answer_names_the_trouble() {
    let w = world();
    for (oracle, file, reason) in [
        ("csv.has-title-rows", "\n", "is empty"),
        ("json.truncated", "", "is empty"),
        ("json.has-comments", "[1 2]", "syntax error"),
        ("json.has-duplicate-keys", "[NaN]", "nonstandard syntax"),
        ("json.has-duplicate-keys", "[1,", "truncated"),
        ("yaml.has-duplicate-keys", "a: b: c", "syntax error"),
    ] {
        w.write("~/file", file);
        w.run(&format!("oracle run {oracle} ~/file")).fails_with(reason);
    }
}

#[test]
fn each_oracle_about_yaml_gives_both_answers_and_none_out_of_scope() {
    check(yaml_cases());
}
