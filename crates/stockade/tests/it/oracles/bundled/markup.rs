//! The questions about XML, SVG, HTML, e-mail and RTF.

use super::{Case, check};
use crate::oracles::fixtures::png;

pub(super) fn cases() -> Vec<Case> {
    [xml(), svg(), html(), mail_and_rtf()].concat()
}

fn utf16_with_mark(text: &str) -> Vec<u8> {
    format!("\u{FEFF}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

fn xml() -> Vec<Case> {
    let binary = png(false);
    let with_dtd = |subset: &str, root: &str| format!("<!DOCTYPE a [{subset}]>{root}");
    let latin1 = b"<?xml version='1.0' encoding='latin1'?><a>\xE9</a>";
    let own_entity = with_dtd("<!ENTITY e '<b/>'>", "<a>&e;</a>");
    let external = with_dtd("<!ENTITY e SYSTEM 'e.xml'>", "<a>&e;</a>");
    let doubling: String =
        (0..40).map(|n| format!("<!ENTITY e{n} '&e{0};&e{0};'>", n + 1)).collect();
    let bomb =
        with_dtd(&format!("{doubling}<!ENTITY e40 '{}'>", "x".repeat(1 << 16)), "<a b='&e0;'/>");
    vec![
        (
            "xml.well-formed",
            files![
                "<a>&amp;</a>",
                latin1,
                own_entity,
                external,
                with_dtd(
                    "<!ENTITY % p '<!ELEMENT a (b|c)*>'> %p; <!ATTLIST a b CDATA '>'>",
                    "<a/>"
                ),
                with_dtd("<!ATTLIST a xmlns:p CDATA #FIXED 'urn:p'>", "<a p:b=''/>"),
                "<a>".repeat(50_000) + &"</a>".repeat(50_000),
            ],
            files![
                "<a><b></a>",
                "<a>&nbsp;</a>",
                b"<a>\xE9</a>",
                "<a/><a/>",
                "<a/><b",
                "<:a/>",
                with_dtd("<!ATTLIST b c CDATA '&'>", "<a/>"),
                "<p:a/>",
                "<a b='' b=''/>",
                "<a>&#xD800;</a>",
                "<?xml version='1.0'?><a/>\0",
                "<?xml version='1.0' encoding='UTF-16'?><a/>",
                "<?xml version='1.0' encoding=' UTF-8'?><a/>",
                " <?xml version='1.0'?><a/>",
                with_dtd("<!ENTITY e '&e;'>", "<a>&e;</a>"),
                with_dtd("<!ENTITY e '<b>'>", "<a>&e;</b></a>"),
                with_dtd("<!ELEMENT a (b|c,d)>", "<a/>"),
                "",
            ],
            files![binary, "<!DOCTYPE a SYSTEM 'a.dtd'><a>&nbsp;</a>", bomb],
        ),
        (
            "xml.well-formed-strictly",
            files!["<!DOCTYPE a><a>&amp;</a>", latin1, "<p:a/>"],
            files![
                "<a>",
                own_entity,
                bomb,
                binary,
                utf16_with_mark("<a/>"),
                "<?xml version='1.0' encoding='Shift_JIS'?><a/>"
            ],
            files![],
        ),
        (
            "xml.has-doctype",
            files![
                "<!-- c --><!DOCTYPE a SYSTEM 'a.dtd'><a>&nbsp;</a>",
                utf16_with_mark(&external),
                bomb
            ],
            files!["<!-- <!DOCTYPE a> --><a><![CDATA[<!DOCTYPE a>]]></a>"],
            files![binary, "text", "<!DOCTYPE html><p><br>"],
        ),
        (
            "xml.has-external-entity",
            files![
                external,
                with_dtd("<!ENTITY % p PUBLIC 'p' 'p.dtd'> %p;", "<a>&e;</a>"),
                with_dtd("<!ENTITY % p '&#60;!ENTITY e SYSTEM \"e\">'> %p;", "<a/>"),
            ],
            files![
                "<!DOCTYPE a SYSTEM 'a.dtd'><a/>",
                with_dtd("<!-- <!ENTITY e SYSTEM 'e'> --><!ENTITY SYSTEM 'SYSTEM'>", "<a/>"),
                with_dtd("<!ENTITY % unused '<!ENTITY e SYSTEM \"e\">'>", "<a/>"),
            ],
            files![binary, "<!DOCTYPE a [<!ENTITY e"],
        ),
        (
            "format.is-xml",
            files![
                latin1,
                "\n<?xml version='1.0'?><a>",
                "<Error><Code>1</Code>",
                utf16_with_mark("<e/>"),
                format!("<data>{}</data>", "A".repeat(1 << 20)),
            ],
            files!["<DATE>,<TIME>\n1,2\n", "<html><p/></html>", "a,<b/>", binary, ""],
            files!["<\0e\0/\0>\0"],
        ),
    ]
}

fn svg() -> Vec<Case> {
    let image = |content: &str| format!("<svg xmlns='http://www.w3.org/2000/svg'>{content}</svg>");
    let with_dtd = |subset: &str, content| format!("<!DOCTYPE svg [{subset}]>{}", image(content));
    let link = image("<a href=' Java&#9;Script:f()'/>");
    vec![
        (
            "svg.has-script",
            files![
                image("<h:script xmlns:h='http://www.w3.org/1999/xhtml'/>"),
                "<svg onload='f()'/>",
                with_dtd("<!ENTITY e '&#60;script/>'>", "&e;"),
                with_dtd("<!ATTLIST svg onload CDATA 'f()'>", ""),
            ],
            files![image("<!-- <script/> --><text font='onload'>&lt;script></text>"), link],
            files![
                png(false),
                "<html><script/></html>",
                "<svg><g>",
                with_dtd("<!ENTITY e SYSTEM 'e.xml'>", "&e;")
            ],
        ),
        (
            "svg.has-javascript-link",
            files![link, image("<animate attributeName='href' values='#a;javascript:f()'/>")],
            files![image("<a href='#javascript:' id='javascript:'>javascript:</a>")],
            files!["<a href='javascript:f()'/>"],
        ),
    ]
}

fn html() -> Vec<Case> {
    let element = |oracle, name: &str| -> Case {
        let tag = format!("<{name}>");
        let ones = files![
            format!("<p><{}\nid=a>", name.to_uppercase()),
            format!("<noscript>{tag}</noscript>"),
            format!("<svg><style/></svg><!-->{tag}"),
            format!("<svg><title><p></title></svg><![CDATA[>{tag}]]>"),
            format!("<?xml version='1.0'?><html><title/>{tag}"),
            [b"<p>\xE9", tag.as_bytes()].concat(),
            utf16_with_mark(&tag),
        ];
        let zeros = files![
            format!("<!-- {tag} --><p title='{tag}'>&lt;{name}><{name}s></{name}>"),
            format!("<title>{tag}</title><textarea>{tag}</textarea><style>{tag}</style>"),
            format!("<svg><![CDATA[>{tag}]]><foreignObject><style>{tag}</style>"),
        ];
        (oracle, ones, zeros, files![png(false), "a < b", "<p>\x1B$B<!--"])
    };
    vec![
        element("html.has-form-element", "form"),
        element("html.has-iframe-element", "iframe"),
        element("html.has-script-element", "script"),
        (
            "format.is-html",
            files![
                "\u{FEFF}\n<!-- c --><!doctype HTML>",
                b"<TABLE><tr><td>\xE9",
                "<br />\n<b>Warning</b>{}",
                "<a href=/>Found</a>",
                "<?xml version='1.0'?><html/>",
                utf16_with_mark("<html>"),
            ],
            files![
                r#"{"a": "<html>"}"#,
                "<?xml version='1.0'?><table/>",
                "<tables>",
                "<a><b/></a>",
                png(false),
                ""
            ],
            files![],
        ),
    ]
}

fn mail_and_rtf() -> Vec<Case> {
    let multipart = |boundary: &str, part: &str| {
        format!(
            "Content-Type: multipart/mixed; (a comment)\r\n boundary=\"{boundary}\"\r\n\r\n\
             --{boundary}\r\n\r\nHello\r\n--{boundary} \r\n{part}\r\n--{boundary}--\r\n"
        )
    };
    let attachment = "content-disposition: ATTACHMENT\n\ntext";
    let plain = multipart("b", "Content-Type: image/png\nContent-Disposition: inline\n\n");
    let forwarded = |message: &str| format!("Content-Type: message/rfc822\n\n{message}");
    vec![
        (
            "eml.has-attachment",
            files![
                multipart("b", &multipart("b--1", attachment)),
                multipart("b", &forwarded(&multipart("c", attachment))),
                multipart("b", attachment).replace("boundary=\"b\"", "boundary*0*=''%62"),
                multipart("b", "Content-Type: image/png; name=\r\n\t\"a.png\"\r\n\r\n"),
                multipart("b", "Content-Type: image/png\nContent-Disposition: ; filename=a\n\n"),
                "From a\nContent-Type: image/png; name*0*=utf-8''%C3%A9; name*1=.png\n\n",
            ],
            files![
                plain,
                multipart("b", &format!("\n{attachment}")),
                multipart("b", "Content-Disposition: inline; filename=attachment.txt\n\n"),
                format!("{plain}--b\n{attachment}"),
                multipart("c", &plain.replace("--b--", "")),
                "Content-Type: image/png; note=\"; name=a\"\n\n",
            ],
            files![
                png(false),
                "key: value\n",
                "From: a\nSubject: cut\nContent-Ty",
                plain.replace("--b--", ""),
                plain.replace("mixed", "encrypted"),
                "From a\nTo: b\n\nFrom b\nTo: a\n\n",
                forwarded("").repeat(100),
            ],
        ),
        (
            "rtf.has-embedded-object",
            files![r"{\rtf1{\object\objemb}}", r"{\rtf1\bin1 \\object}", r"{\rtf1\\\object0"],
            files![r"{\rtf1 \\object \objects object \{}", r"{\rtf1{\pict\bin9 \object {}}"],
            files![r"\object", r"{\rtf1{\b cut}"],
        ),
    ]
}

#[test]
fn each_oracle_gives_both_answers_and_none_out_of_scope() {
    check(cases());
}
