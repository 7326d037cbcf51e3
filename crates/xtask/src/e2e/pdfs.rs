//! The PDF oracles beside qpdf and poppler, on files from real producers.

use std::collections::BTreeSet;
use std::fs::{self, File};

use serde_json::{Value, json};
use stockade_testkit::{Output, User, World};

use super::kit::{Kit, Python};
use crate::system::require_pdf_tools;

const NEEDLES: [&str; 4] = ["Zoë Müller", "office 12", "typeset words", "absent"];

/// Passes each of reportlab's files through every other producer.
const PRODUCE: &str = r#"set -e
distill() { out=$1; shift; gs -q -dBATCH -dNOPAUSE -sDEVICE=pdfwrite -sPAPERSIZE=a4 -o "$out" "$@"; }
distill postscript.pdf -c '/Times-Roman 12 selectfont 72 72 moveto (typeset words) show showpage showpage'
for file in *.pdf; do
    distill "gs-$file" "$file"
    qpdf --object-streams=generate "$file" "streams-$file"
    qpdf --linearize --object-streams=generate "gs-$file" "linear-$file"
    qpdf --object-streams=generate --encrypt '' owner 256 -- "$file" "aes256-$file"
    qpdf --encrypt '' owner 128 --use-aes=y -- "gs-$file" "aes128-$file"
done
distill archival.pdf -dPDFA=2 -sColorConversionStrategy=RGB plain.pdf
qpdf --rotate=90:2 plain.pdf rotated.pdf
pdfattach streams-plain.pdf plain.pdf updated.pdf
qpdf --object-streams=generate --encrypt secret owner 256 -- plain.pdf ~/password.pdf
"#;

pub(super) fn check(kit: &Kit) {
    require_pdf_tools();
    let w = kit.world(User::Current, Python::Pip);
    w.finish(
        "reportlab",
        w.command(kit.python()).args(["-c", include_str!("../../fixtures/make_pdfs.py")]),
    )
    .ok();
    w.finish("producers", w.command("sh").args(["-c", PRODUCE])).ok();

    let files = fs::read_dir(w.path("~/project"))
        .unwrap()
        .map(|file| file.unwrap().file_name().into_string().unwrap());
    let mut tally = Tally::default();
    for file in files.collect::<BTreeSet<_>>() {
        compare_answers(&w, &file, &mut tally);
        compare_searches(&w, &file, &mut tally);
    }
    let Tally { wrong, seen, compared } = tally;
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    // The files must cover both answers of each oracle.
    assert!(seen.iter().all(|(oracle, answer)| seen.contains(&(oracle, !answer))), "{seen:?}");
    println!("{compared} answers agree");

    assert_eq!(ask(&w, "pdf.encrypted", "~/password.pdf", "")["result"], 1);
    for oracle in ["pdf.contains", "pdf.has-blank-page", "pdf.parses", "pdf.has-javascript"] {
        assert_eq!(ask(&w, oracle, "~/password.pdf", "Zoë")["result"], json!(null), "{oracle}");
    }
}

#[derive(Default)]
struct Tally {
    /// A description of each disagreement.
    wrong: Vec<String>,
    /// Each oracle, with each answer that was expected of the oracle.
    seen: BTreeSet<(&'static str, bool)>,
    compared: usize,
}

/// Asks the oracles that take no input about a file, and some of them about damaged copies.
fn compare_answers(w: &World, file: &str, tally: &mut Tally) {
    let whole = fs::read(w.path(&format!("~/project/{file}"))).unwrap();
    w.write_bytes("~/cut.pdf", &whole[..whole.len() * 2 / 3]);
    let copy_parses = shell(w, "qpdf --check ~/cut.pdf").status == Some(0);
    let about_copy = vec![("pdf.truncated", true), ("pdf.parses", copy_parses)];
    w.write_bytes("~/headless.pdf", &whole[1..]);
    let about_headless = vec![("format.is-pdf", has_header(w, "~/headless.pdf"))];
    for (asked, cases) in [
        (file, reference_answers(w, file)),
        ("~/cut.pdf", about_copy),
        ("~/headless.pdf", about_headless),
    ] {
        for (oracle, expected) in cases {
            let result = &ask(w, oracle, asked, "")["result"];
            if *result != u8::from(expected) {
                tally.wrong.push(format!("{oracle} on {asked} ({file}): {result}"));
            }
            tally.seen.insert((oracle, expected));
            tally.compared += 1;
        }
    }
}

/// Compares the answer and the pages of `pdf.contains` with a search in poppler's text.
fn compare_searches(w: &World, file: &str, tally: &mut Tally) {
    let text = shell(w, &format!("pdftotext {file} -")).ok().stdout;
    // Ghostscript drops the meaning of the embedded font's accented letters, so poppler cannot read
    // those letters either. About text that cannot be read, the oracle must not say 0.
    let is_unreadable = text.contains("Invoice") && !text.contains("Zoë");
    for needle in NEEDLES {
        let pages = text.split('\x0c').zip(1..).filter(|(page, _)| page.contains(needle));
        let pages: Vec<_> = pages.map(|(_, number)| number.to_string()).collect();
        let expected = if !pages.is_empty() {
            json!(1)
        } else if is_unreadable {
            Value::Null
        } else {
            json!(0)
        };
        let report = ask(w, "pdf.contains", file, needle);
        let is_same = report["result"] == expected
            && report["detail"].as_str().unwrap().ends_with(&pages.join(", "));
        if !is_same {
            tally.wrong.push(format!("`{needle}` in {file}, on {pages:?}: {report}"));
        }
        tally.seen.insert(("pdf.contains", !pages.is_empty()));
        tally.compared += 1;
    }
}

fn ask(w: &World, oracle: &str, file: &str, needle: &str) -> Value {
    let needle = File::open(w.write("~/needle", needle)).unwrap();
    w.finish(oracle, w.stockade(&format!("oracle run {oracle} {file} --json")).stdin(needle)).json()
}

fn shell(w: &World, line: &str) -> Output {
    w.finish(line, w.command("sh").args(["-c", line]))
}

fn has_header(w: &World, file: &str) -> bool {
    !shell(w, &format!("qpdf --show-npages {file}")).stderr.contains("can't find PDF header")
}

/// Works out each oracle's answer with qpdf and poppler.
fn reference_answers(w: &World, file: &str) -> Vec<(&'static str, bool)> {
    let output_of = |line: &str| shell(w, &line.replace("FILE", file)).ok().stdout;
    let succeeds = |line: &str| shell(w, &line.replace("FILE", file)).status == Some(0);
    let info = output_of("pdfinfo -l 99 FILE");
    let values = |label: &str| -> Vec<_> {
        info.lines().filter_map(|line| Some(line.split_once(label)?.1.trim())).collect()
    };
    let blank: Vec<_> = (1..=values("Pages:")[0].parse().unwrap())
        .map(|page: usize| {
            // After three lines of header, the image of a blank page has only white bytes.
            let ink = format!(
                r"pdftoppm -gray -r 20 -f {page} -l {page} FILE | tail -n +4 | tr -d '\377' | wc -c"
            );
            output_of(&ink).trim() == "0"
        })
        .collect();
    // `pdffonts` also lists a font that is offered and never used.
    let has_text = !output_of("pdftotext FILE -").trim().is_empty();
    let lacks_font = output_of("pdffonts FILE")
        .lines()
        .any(|line| line.split_whitespace().nth_back(4) == Some("no"));
    vec![
        ("pdf.parses", succeeds("qpdf --check FILE")),
        ("format.is-pdf", has_header(w, file)),
        ("pdf.truncated", false),
        ("pdf.encrypted", succeeds("qpdf --is-encrypted FILE")),
        ("pdf.has-blank-page", blank.contains(&true)),
        ("pdf.all-pages-blank", !blank.contains(&false)),
        ("pdf.fonts-not-embedded", has_text && lacks_font),
        ("pdf.has-javascript", values("JavaScript:") == ["yes"]),
        ("pdf.has-form", values("Form:") != ["none"]),
        ("pdf.has-attachment", !output_of("pdfdetach -list FILE").starts_with('0')),
        ("pdf.has-incremental-update", file == "updated.pdf"),
        (
            "pdf.has-non-a4-page",
            values(" size:").iter().any(|size| size.contains("pts") && !size.contains("A4")),
        ),
        ("pdf.has-rotated-page", values(" rot:").iter().any(|angle| *angle != "0")),
        ("pdf.claims-pdfa", output_of("pdfinfo -meta FILE").contains("pdfaid:part")),
    ]
}
