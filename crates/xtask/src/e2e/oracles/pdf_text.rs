//! `pdf.contains` on known texts in ten languages, as real producers set them, and the other
//! questions about a PDF's text beside poppler.

use std::fmt;

use super::lab::{Lab, compare};
use crate::e2e::kit::Kit;

const DEBIAN: [&str; 16] = [
    "chromium",
    "cm-super-minimal",
    "fonts-dejavu-core",
    "fonts-noto-core",
    "fonts-wqy-microhei",
    "ghostscript",
    "libreoffice-writer",
    "lmodern",
    "poppler-data",
    "poppler-utils",
    "texlive-fonts-recommended",
    "texlive-lang-cyrillic",
    "texlive-lang-greek",
    "texlive-latex-recommended",
    "texlive-luatex",
    "texlive-xetex",
];
const PRODUCERS: [&str; 7] =
    ["libreoffice", "chromium", "pdflatex", "xelatex", "lualatex", "reportlab", "ghostscript"];

pub(in crate::e2e) fn check(kit: &Kit) {
    let lab = Lab::new(kit, &DEBIAN, &["fonttools", "pikepdf", "pillow", "reportlab"]);
    let produced = search(&lab, &PRODUCERS);
    println!("as produced: {produced}");
    // Ghostscript loses the meaning of many glyphs, and then there must be no 0.
    let rewritten = search(&lab, &["rewritten"]);
    println!("rewritten by Ghostscript: {rewritten}");
    for figures in [&produced, &rewritten] {
        assert!(figures.wrong.is_empty(), "{}", figures.wrong.join("\n"));
        assert!(figures.poppler_words.percent() >= 99.0);
    }
    assert!(produced.zeros.percent() >= 95.0);

    compare(&lab, "pdf_text_layers.py");
}

fn search(lab: &Lab, producers: &[&str]) -> Figures {
    let mut figures = Figures::default();
    for line in producers.iter().flat_map(|producer| lab.run_with("pdf_text.py", &[producer])) {
        let text = |key: &str| line[key].as_str().unwrap();
        let result = lab.ask("pdf.contains", text("file"), text("needle"))["result"].as_u64();
        let (share, right) = match text("kind") {
            "poppler" => (&mut figures.poppler_words, 1),
            "source" => (&mut figures.source_pieces, 1),
            "near" => (&mut figures.near_misses, 0),
            _ => (&mut figures.zeros, 0),
        };
        share.asked += 1;
        match result {
            Some(answer) if answer == right => share.right += 1,
            Some(answer) => figures.wrong.push(format!("{line}: {answer}")),
            None => {}
        }
    }
    figures
}

#[derive(Default)]
struct Figures {
    poppler_words: Share,
    source_pieces: Share,
    near_misses: Share,
    zeros: Share,
    wrong: Vec<String>,
}

impl fmt::Display for Figures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{} wrong answers", self.wrong.len())?;
        writeln!(f, "  1 for {} of the words that pdftotext finds", self.poppler_words)?;
        writeln!(f, "  1 for {} of the other words and phrases", self.source_pieces)?;
        writeln!(f, "  0 for {} of the near misses", self.near_misses)?;
        write!(f, "  0 for an absent word in {} of the files", self.zeros)
    }
}

#[derive(Default)]
struct Share {
    right: u32,
    asked: u32,
}

impl Share {
    fn percent(&self) -> f64 {
        100.0 * f64::from(self.right) / f64::from(self.asked)
    }
}

impl fmt::Display for Share {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{} ({:.1}%)", self.right, self.asked, self.percent())
    }
}
