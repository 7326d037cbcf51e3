//! Tokenizes HTML as a browser does with scripting off.
//!
//! In HTML, the tree decides how the next bytes are read: `<style>` starts raw text, but not inside
//! `<svg>`. This keeps just enough of the tree to tell the tokenizer so. A crate that builds
//! the whole tree, such as `html5ever`, brings tables of names that every launch would relocate.

use std::cell::Cell;
use std::collections::VecDeque;

use html5gum::{DefaultEmitter, Emitter, ForwardingEmitter, StartTag, State, Token, Tokenizer};

use super::is_among;

/// How many of the innermost open elements are remembered. Browsers nest no deeper.
const MAX_OPEN_ELEMENTS: usize = 512;

/// The HTML elements whose start tags end the SVG or MathML around them.
const ENDS_FOREIGN_CONTENT: &str = "b big blockquote body br center code dd div dl dt em embed \
    h1 h2 h3 h4 h5 h6 head hr i img li listing menu meta nobr ol p pre ruby s small span strong \
    strike sub sup table tt u ul var";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Language {
    Html,
    Svg,
    MathMl,
}

struct OpenElement {
    name: Vec<u8>,
    language: Language,
    language_inside: Language,
}

/// Calls `visit` with each token until it returns something. In XHTML, `<script/>` is a whole
/// element, where in HTML it starts one.
pub(super) fn find_map<T>(
    page: &[u8],
    is_xhtml: bool,
    mut visit: impl FnMut(&Token) -> Option<T>,
) -> Option<T> {
    let allows_cdata = Cell::new(is_xhtml);
    let emitter = CdataSwitch { inner: DefaultEmitter::default(), allows_cdata: &allows_cdata };
    let mut tokenizer = Tokenizer::new_with_emitter(page, emitter);
    let mut open = OpenElements::default();
    while let Some(Ok(token)) = tokenizer.next() {
        if let Some(found) = visit(&token) {
            return Some(found);
        }
        match token {
            Token::StartTag(tag) if is_xhtml && tag.self_closing => {}
            Token::StartTag(tag) => tokenizer.set_state(open.start(&tag)),
            Token::EndTag(tag) => open.end(&tag.name),
            _ => {}
        }
        let is_foreign = open.0.back().is_some_and(|element| element.language != Language::Html);
        allows_cdata.set(is_xhtml || is_foreign);
    }
    None
}

#[derive(Default)]
struct OpenElements(VecDeque<OpenElement>);

impl OpenElements {
    fn language(&self) -> Language {
        self.0.back().map_or(Language::Html, |element| element.language_inside)
    }

    /// Returns the state in which the element's content is read.
    fn start(&mut self, tag: &StartTag<()>) -> State {
        let name = tag.name.as_slice();
        while self.language() != Language::Html && is_among(name, ENDS_FOREIGN_CONTENT) {
            self.0.pop_back();
        }
        let language = match (self.language(), name) {
            (Language::Html, b"svg") => Language::Svg,
            (Language::Html, b"math") => Language::MathMl,
            (outer, _) => outer,
        };
        if language == Language::Html || !tag.self_closing {
            if self.0.len() == MAX_OPEN_ELEMENTS {
                self.0.pop_front();
            }
            let language_inside = if holds_html(language, tag) { Language::Html } else { language };
            self.0.push_back(OpenElement { name: name.to_vec(), language, language_inside });
        }
        match name {
            _ if language != Language::Html => State::Data,
            b"script" => State::ScriptData,
            b"textarea" | b"title" => State::RcData,
            b"iframe" | b"noembed" | b"noframes" | b"style" | b"xmp" => State::RawText,
            b"plaintext" => State::PlainText,
            _ => State::Data,
        }
    }

    fn end(&mut self, name: &[u8]) {
        if let Some(place) = self.0.iter().rposition(|element| element.name == name) {
            self.0.truncate(place);
        }
    }
}

/// Returns whether the element is what the HTML standard calls an integration point.
fn holds_html(language: Language, tag: &StartTag<()>) -> bool {
    match language {
        Language::Html => true,
        Language::Svg => is_among(&tag.name, "foreignobject desc title"),
        Language::MathMl if tag.name.as_slice() == b"annotation-xml" => {
            let encoding = tag.attributes.get(b"encoding".as_slice());
            encoding.is_some_and(|encoding| is_among(encoding, "text/html application/xhtml+xml"))
        }
        Language::MathMl => is_among(&tag.name, "mi mo mn ms mtext"),
    }
}

/// Tells the tokenizer whether `<![CDATA[` starts text, or a comment that ends at the next `>`.
struct CdataSwitch<'a> {
    inner: DefaultEmitter,
    allows_cdata: &'a Cell<bool>,
}

impl ForwardingEmitter for CdataSwitch<'_> {
    type Token = Token;

    fn inner(&mut self) -> &mut impl Emitter<Token = Token> {
        &mut self.inner
    }

    fn should_emit_errors(&mut self) -> bool {
        false
    }

    fn adjusted_current_node_present_but_not_in_html_namespace(&mut self) -> bool {
        self.allows_cdata.get()
    }
}
