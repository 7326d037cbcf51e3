//! The PDF oracles beside qpdf and poppler, on files from real producers.

use std::collections::BTreeSet;
use std::fs::{self, File};

use serde_json::{Value, json};
use stockade_testkit::{Output, User, World};

use super::kit::{Kit, Python};
use crate::system::require_pdf_tools;

const NEEDLES: [&str; 4] = ["Zoë Müller", "office 12", "typeset words", "absent"];

/// Each of reportlab's files goes through every other producer.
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
    let (mut wrong, mut seen, mut compared) = (Vec::new(), BTreeSet::new(), 0);
    for file in files.collect::<BTreeSet<_>>() {
        let whole = fs::read(w.path(&format!("~/project/{file}"))).unwrap();
        w.write_bytes("~/cut.pdf", &whole[..whole.len() * 2 / 3]);
        let cut = [
            ("pdf.truncated", true),
            ("pdf.parses", tool(&w, "qpdf --check ~/cut.pdf").status == Some(0)),
        ];
        let cases = references(&w, &file).into_iter().map(|case| (&*file, case));
        for (asked, (oracle, expected)) in cases.chain(cut.map(|case| ("~/cut.pdf", case))) {
            let result = ask(&w, oracle, asked, "")["result"].clone();
            wrong.extend(
                (result != u8::from(expected))
                    .then(|| format!("{oracle} on {asked} ({file}): {result}")),
            );
            seen.insert((oracle, expected));
            compared += 1;
        }
        let text = tool(&w, &format!("pdftotext {file} -")).ok().stdout;
        for needle in NEEDLES {
            let pages = text.split('\x0c').zip(1..).filter(|(page, _)| page.contains(needle));
            let pages: Vec<_> = pages.map(|(_, number)| number.to_string()).collect();
            let ran = ask(&w, "pdf.contains", &file, needle);
            // Ghostscript drops what the embedded font's accented letters mean, for poppler too.
            // With text that it cannot read, the oracle must not say 0.
            let is_unreadable = text.contains("Invoice") && !text.contains("Zoë");
            let expected =
                (!pages.is_empty() || !is_unreadable).then_some(u8::from(!pages.is_empty()));
            let is_same = ran["result"] == json!(expected)
                && ran["detail"].as_str().unwrap().ends_with(&pages.join(", "));
            wrong.extend((!is_same).then(|| format!("`{needle}` in {file}, on {pages:?}: {ran}")));
            seen.insert(("pdf.contains", !pages.is_empty()));
            compared += 1;
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert!(seen.iter().all(|(oracle, answer)| seen.contains(&(oracle, !answer))), "{seen:?}");
    println!("{compared} answers agree");

    assert_eq!(ask(&w, "pdf.encrypted", "~/password.pdf", "")["result"], 1);
    for oracle in ["pdf.contains", "pdf.has-blank-page", "pdf.parses", "pdf.has-javascript"] {
        assert_eq!(ask(&w, oracle, "~/password.pdf", "Zoë")["result"], json!(null), "{oracle}");
    }
}

fn ask(w: &World, oracle: &str, file: &str, needle: &str) -> Value {
    let needle = File::open(w.write("~/needle", needle)).unwrap();
    w.finish(oracle, w.stockade(&format!("oracle run {oracle} {file} --json")).stdin(needle)).json()
}

fn tool(w: &World, line: &str) -> Output {
    w.finish(line, w.command("sh").args(["-c", line]))
}

/// What the other tools say.
fn references(w: &World, file: &str) -> Vec<(&'static str, bool)> {
    let says = |line: &str| tool(w, &line.replace("FILE", file)).ok().stdout;
    let succeeds = |line: &str| tool(w, &line.replace("FILE", file)).status == Some(0);
    let info = says("pdfinfo -l 99 FILE");
    let values = |label: &str| -> Vec<_> {
        info.lines().filter_map(|line| Some(line.split_once(label)?.1.trim())).collect()
    };
    let blank: Vec<_> = (1..=values("Pages:")[0].parse().unwrap())
        .map(|page: usize| {
            // After its three lines of header, a blank page's picture is all one value.
            let ink = format!(
                r"pdftoppm -gray -r 20 -f {page} -l {page} FILE | tail -n +4 | tr -d '\377' | wc -c"
            );
            says(&ink).trim() == "0"
        })
        .collect();
    // `pdffonts` also lists a font that is offered and never used.
    let has_text = !says("pdftotext FILE -").trim().is_empty();
    let lacks_font =
        says("pdffonts FILE").lines().any(|line| line.split_whitespace().nth_back(4) == Some("no"));
    vec![
        ("pdf.parses", succeeds("qpdf --check FILE")),
        ("pdf.truncated", false),
        ("pdf.encrypted", succeeds("qpdf --is-encrypted FILE")),
        ("pdf.has-blank-page", blank.contains(&true)),
        ("pdf.all-pages-blank", !blank.contains(&false)),
        ("pdf.fonts-not-embedded", has_text && lacks_font),
        ("pdf.has-javascript", values("JavaScript:") == ["yes"]),
        ("pdf.has-form", values("Form:") != ["none"]),
        ("pdf.has-attachment", !says("pdfdetach -list FILE").starts_with('0')),
        ("pdf.has-incremental-update", file == "updated.pdf"),
        (
            "pdf.has-non-a4-page",
            values(" size:").iter().any(|size| size.contains("pts") && !size.contains("A4")),
        ),
        ("pdf.has-rotated-page", values(" rot:").iter().any(|angle| *angle != "0")),
        ("pdf.claims-pdfa", says("pdfinfo -meta FILE").contains("pdfaid:part")),
    ]
}
