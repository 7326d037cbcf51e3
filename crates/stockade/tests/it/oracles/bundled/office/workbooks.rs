//! The questions about Excel workbooks.

use super::Case;
use crate::oracles::fixtures::Ooxml;

const HIDDEN: &str = "state='hidden'";

pub(super) fn cases() -> Vec<Case> {
    [workbook_cases(), cell_cases(), table_cases(), vec![search_case()]].concat()
}

fn book(sheet: &str) -> Ooxml {
    Ooxml::workbook("", &[("", sheet)])
}

fn row(cells: &str) -> String {
    format!("<sheetData><row>{cells}</row></sheetData>")
}

/// Builds a workbook whose second sheet has one row with these cells.
fn cells(cells: &str) -> Vec<u8> {
    Ooxml::workbook("", &[("", ""), (HIDDEN, &row(cells))]).build()
}

/// Builds a workbook whose only cell uses the first of these shared strings.
fn shared(items: &[&str]) -> Ooxml {
    book(&row("<c t='s'><v>0</v></c>")).shared_strings(items)
}

fn text_cell(text: &str) -> String {
    format!("<c t='inlineStr'><is><t>{text}</t></is></c>")
}

/// Builds a workbook from rows that are separated by `/`, and cells that are separated by commas.
fn table(rows: &str) -> Vec<u8> {
    let to_xml =
        |row: &str| format!("<row>{}</row>", row.split(',').map(text_cell).collect::<String>());
    book(&rows.split('/').map(to_xml).collect::<String>()).build()
}

/// Returns files of which no question about cells can answer.
fn unreadable() -> Vec<Vec<u8>> {
    files![Ooxml::document("").build(), book("<row>").build(), book("").without("a/s0.xml").build()]
}

fn workbook_cases() -> Vec<Case> {
    let states = |first, second| Ooxml::workbook("", &[(first, ""), (second, "")]).build();
    let with_settings = |settings| Ooxml::workbook(settings, &[("", "")]).build();
    let word = Ooxml::document("").build();
    let binary = book("").content_type("/a/Main.xml", "application/vnd.ms-excel.sheet.binary.main");
    vec![
        (
            "xlsx.has-multiple-sheets",
            files![states("", HIDDEN)],
            files![book("").part("xl/worksheets/sheet2.xml", "<a/>").build()],
            files![word, binary.build()],
        ),
        (
            "xlsx.has-hidden-sheet",
            files![states("", HIDDEN), states("", "state='veryHidden'")],
            files![states("", "state='visible'")],
            files![word],
        ),
        (
            "xlsx.first-sheet-hidden",
            files![states(HIDDEN, "")],
            files![states("", HIDDEN)],
            files![word],
        ),
        (
            "xlsx.first-sheet-empty",
            files![
                cells("<c><v>1</v></c>"),
                book(&row("<c s='1'/>")).build(),
                shared(&["<t> </t>"]).build()
            ],
            files![
                table("/,a"),
                book(&row("<c><f>1</f></c>")).build(),
                shared(&["<t>a</t>"]).build_strict()
            ],
            [unreadable(), files![shared(&[]).build()]].concat(),
        ),
        (
            "xlsx.uses-1904-dates",
            files![with_settings("<workbookPr date1904='1'/><other:workbookPr/>")],
            files![with_settings(""), with_settings("<workbookPr date1904='false'/>")],
            files![word],
        ),
        (
            "xlsx.has-external-links",
            files![book("").child("externalLink", "l.xml", "<a/>").build()],
            files![book("").link("a/s0.xml", "hyperlink", "file:a.xlsx").build()],
            files![word],
        ),
    ]
}

fn cell_cases() -> Vec<Case> {
    let recalculated =
        |cells: &str| Ooxml::workbook("<calcPr fullCalcOnLoad='1'/>", &[("", &row(cells))]).build();
    let zero = "<c><f>A9</f><v>0</v></c>";
    let seven = "<c><f>A8</f><v>7</v></c>";
    let text = |text| cells(&text_cell(text));
    let numbers = ["007", " -1.5e3 ", "12,5", ".5", "1,234.50", "1.234,50", "1 234,5"];
    let not_numbers = ["", "-", "e5", "1.2.3", "192.168.100.200", "2024-01-31", "5%", "NaN"];
    vec![
        (
            "xlsx.has-formulas",
            files![cells("<c><x:f t='shared' si='0'/></c>")],
            files![text("=1+1"), cells("<other:f>A1</other:f>")],
            unreadable(),
        ),
        (
            "xlsx.has-uncached-formulas",
            files![
                cells("<c><f>1</f><v/></c>"),
                cells("<c t='str'><f>A9</f></c>"),
                recalculated(zero)
            ],
            files![
                cells(zero),
                cells("<c t='str'><f>\"\"</f><v></v></c><c/>"),
                recalculated(&format!("{seven}<c><v>0</v></c>")),
            ],
            [unreadable(), files![recalculated(&format!("{zero}{seven}"))]].concat(),
        ),
        (
            "xlsx.has-merged-cells",
            files![book("<mergeCells><mergeCell ref='A1:B1'/></mergeCells>").build_strict()],
            files![book("<mergeCells count='0'/>").build()],
            unreadable(),
        ),
        (
            "xlsx.has-error-cells",
            files![cells("<c t='e'><f>1/0</f><v>#DIV/0!</v></c>")],
            files![text("#N/A")],
            unreadable(),
        ),
        (
            "xlsx.has-numbers-as-text",
            [
                numbers.map(text).to_vec(),
                files![shared(&["<r><t>1</t></r><r><t>2</t></r>"]).build()],
            ]
            .concat(),
            files![
                cells(&not_numbers.map(text_cell).concat()),
                cells("<c><v>1</v></c><c t='str'><f>\"1\"</f><v>1</v></c>"),
                shared(&["<t>a</t>", "<t>1</t>"]).build(),
            ],
            unreadable(),
        ),
    ]
}

fn table_cases() -> Vec<Case> {
    let declared = |range: &str| {
        let cells = "<row r='2'><c r='B2'><v>1</v></c></row><row><c/><c/><c><v>2</v></c><c/></row>";
        book(&format!("<dimension ref='{range}'/><sheetData>{cells}</sheetData>")).build()
    };
    let shared_header = |second: &str| {
        let header = row("<c t='s'><v>0</v></c><c t='s'><v>1</v></c>");
        book(&header).shared_strings(&["<t>id</t>", second]).build()
    };
    vec![
        (
            "xlsx.has-title-rows",
            files![table("Sales/a,b/1,2"), table("/a/1"), table("Sales/Date,May//a,b,c/1,2,3")],
            files![
                table("a,b/1,2"),
                table(",b/1,2/3,4"),
                table("a,b,c,d/1/2/3,4"),
                table("a,b/1,2/1,2,3,4/1,2/1,2"),
                book("").build(),
            ],
            unreadable(),
        ),
        (
            "xlsx.has-duplicate-headers",
            files![table("Sales/a,b,a/1,2,3"), shared_header("<r><t>i</t></r><r><t>d</t></r>")],
            files![table("a,,,b/1,,,1"), shared_header("<t>ID</t>"), book("").build()],
            unreadable(),
        ),
        (
            "xlsx.has-wrong-dimension",
            ["A1", "A1:C2", "A1:B9", "C2:C3"].map(declared).to_vec(),
            files![declared("B2:C3"), declared("$A$1:$Z$99"), declared("A:C"), table("a,b")],
            [unreadable(), files![declared("?")]].concat(),
        ),
    ]
}

fn search_case() -> Case {
    (
        "xlsx.contains",
        files![
            shared(&["<r><t>dear </t></r><r><rPr><b/></rPr><t>Zoë</t></r>"]).build_utf16(),
            shared(&["<t>dear_x000D_\nZo_x00EB_</t>"]).build_strict(),
            cells(&text_cell("My dear Zo&#235;")),
            cells("<c t='str'><f>A1</f><v>dear Zoë</v></c>"),
            Ooxml::workbook("", &[("", "<row>"), ("", &row(&text_cell("dear Zoë")))]).build(),
        ],
        files![
            shared(&["<t>used</t>", "<t>dear Zoë</t>"]).build(),
            shared(&["<t>a</t><rPh><t>dear Zoë</t></rPh>"]).build(),
            shared(&["<t>dear_x005F_x0020_Zoë</t>"]).build(),
            table("dear ,Zoë"),
            cells("<c><f>LEN(\"dear Zoë\")</f><v>8</v></c>"),
        ],
        [unreadable(), files![shared(&["<t>R & D</t>"]).build()]].concat(),
    )
}
