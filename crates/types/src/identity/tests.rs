use super::Target;

const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";

fn item(text: &str) -> Target {
    text.replace("COMMIT", COMMIT).parse().unwrap()
}

#[test]
fn an_address_is_compared_as_it_is_parsed() {
    let exact = "https://mcp.acme.example/mcp";
    let below = "https://mcp.acme.example/team/*";
    let subdomains = "https://*.acme.example/mcp";
    let tenant = "https://mcp.acme.example/mcp?tenant=a";
    for (listed, address, is_admitted) in [
        (exact, "https://MCP.acme.example.:443/mcp/", true),
        (exact, "https://me:{secret:K}@mcp.acme.example/x/../%6dcp?key={env:K}", true),
        (exact, "https://mcp.acme.example.evil.example/mcp", false),
        (exact, "https://mcp.acme.example@evil.example/mcp", false),
        (exact, "https://evil.example\\@mcp.acme.example/mcp", false),
        (exact, "https://mcp.\u{430}cme.example/mcp", false),
        (exact, "https://mcp.acme.example:8443/mcp", false),
        (exact, "http://mcp.acme.example/mcp", false),
        (exact, "https://mcp.acme.example/mcp/more", false),
        (exact, "https://mcp.acme.example/mcp{env:X}", false),
        (below, "https://mcp.acme.example/team", true),
        (below, "https://mcp.acme.example/team/a/{secret:K}/mcp", true),
        (below, "https://mcp.acme.example/teams", false),
        (below, "https://mcp.acme.example/team{env:X}", false),
        (below, "https://mcp.acme.example/team/%2e%2e/other", false),
        (below, "https://mcp.acme.example/team/..%2Fother", false),
        (below, "https://mcp.acme.example/team/..;/other", false),
        (below, "https://mcp.acme.example/team/%252e%252e/other", false),
        (subdomains, "https://a.b.acme.example/mcp", true),
        (subdomains, "https://acme.example/mcp", false),
        (subdomains, "https://notacme.example/mcp", false),
        (tenant, "https://mcp.acme.example/mcp?key=1&tenant=a", true),
        (tenant, "https://mcp.acme.example/mcp?tenant=a&tenant=b", false),
        (tenant, "https://mcp.acme.example/mcp", false),
    ] {
        let target = Target::of_address(address).unwrap();
        assert_eq!(item(listed).covers(&target), is_admitted, "{listed} and {address}");
        let suggested = item(&target.as_item().to_string());
        assert!(suggested.covers(&target), "{suggested} and {address}");
    }
    assert!(Target::of_address("https://{secret:TEAM}.acme.example/mcp").is_none());
}

#[test]
fn every_spelling_of_a_repository_is_one_name() {
    for (listed, source, is_admitted) in [
        ("github:acme/tool", "git+https://GitHub.com/Acme/Tool.git/", true),
        ("github:acme/tool", "npm:git+ssh://git@github.com:acme/tool.git#v1", true),
        ("github:acme/tool", "pypi:t @ git+https://github.com/acme/tool#subdirectory=a", true),
        ("github:acme/tool", "github:acme/tool2", false),
        ("github:acme/tool", "git://github.com/acme/tool", false),
        ("github:acme/tool", "git+https://github.com/acme/tool/../../evil/tool", false),
        ("github:acme/*", "github:acme/any#main", true),
        ("github:acme", "github:acme/any", true),
        ("github:acme/*", "github:acme-evil/any", false),
        ("github:acme/tool#v1", "git+https://github.com/acme/tool@v1", true),
        ("github:acme/tool#v1", "github:acme/tool#1", false),
        ("github:acme/tool#v1", "github:acme/tool", false),
        ("github:acme/tool#COMMIT", "github:acme/tool#COMMIT&subdirectory=a", true),
        ("github:acme/tool#0123456789ab", "github:acme/tool#COMMIT", false),
        ("git+https://h.test/r#subdirectory=a", "git+ssh://git@h.test/r@x/y#subdirectory=a/", true),
        ("git+https://h.test/r#subdirectory=a", "git+https://h.test/r", false),
        ("git+https://h.test/r", "git+https://h.test/R", false),
        ("git+https://h.test/r", "git+ssh://git@h.test:2222/r", false),
        ("git+file:///srv/r", "git+file:///srv/r/.git", true),
    ] {
        let source = item(source);
        assert_eq!(item(listed).covers(&source), is_admitted, "{listed} and {source}");
        assert_eq!(item(&source.to_string()), source);
    }
}

#[test]
fn a_revocation_also_stops_what_an_allowlist_would_doubt() {
    for (revoked, target) in [
        ("github:acme/tool", "git://github.com/acme/tool"),
        ("github:acme/tool#0123456789ab", "github:acme/tool#COMMIT"),
        ("https://h.test/a/*", "http://h.test/a/..%2Fb"),
    ] {
        assert!(item(revoked).stops(&item(target)) && !item(revoked).covers(&item(target)));
    }
    assert!(!item("https://h.test/a/*").stops(&item("https://h.test/b")));
}

#[test]
fn an_item_that_could_mislead_is_refused() {
    for text in [
        "https://*/mcp",
        "https://*.example/mcp",
        "https://mcp*.acme.example/",
        "https://acme.example/mcp*",
        "https://acme.example/*/mcp",
        "https://acme.example@evil.example/",
        "https://acme.example/{secret:K}",
        "ftp://acme.example/",
        "github:acme/tool-*",
        "sha256:abc",
        "/usr/bin/server",
    ] {
        assert!(text.parse::<Target>().is_err(), "{text}");
    }
}
