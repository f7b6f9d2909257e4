use std::net::TcpListener;

use serde_json::json;
use tempfile::tempdir;

use crate::common::run;
use crate::page::{Page, view};
use crate::running::Running;

#[test]
fn it_listens_on_this_machine_and_serves_every_file_of_the_page() {
    let folder = tempdir().unwrap();
    let mut run = Running::start_unread(folder.path(), "demo --view --backend cpu");
    let page = Page::of(&mut run);
    assert!(page.host.starts_with("127.0.0.1:"), "{}", page.host);
    let index = page.get("");
    assert!(index.head.contains("content-security-policy: default-src 'self'"), "{}", index.head);
    for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src/view/page")).unwrap() {
        let path = file.unwrap().path();
        let name = path.file_name().unwrap().to_str().unwrap();
        if !name.ends_with(".d.ts") {
            assert_eq!(page.get(&format!("page/{name}")).body, std::fs::read(&path).unwrap());
        }
    }
    assert_eq!(page.get("page/..%2Fmod.rs").status, 404);
    run.interrupt().exits(0).says("no log is written");
}

#[test]
fn every_address_needs_the_token_of_its_own_run() {
    ["demo", "demo --view=127.0.0.2:0"].into_iter().for_each(check_token);
}

fn check_token(args: &str) {
    let folder = tempdir().unwrap();
    let [(_run, page), (_other_run, other)] = [(); 2].map(|()| view(folder.path(), args));
    assert_eq!(page.root.len(), 34, "{}", page.root);
    assert_ne!(page.root, other.root);
    let cut_short = format!("{}/", &page.root[..32]);
    for path in ["", "page/main.js", "state", "frame", "pipeline.toml"] {
        assert!([200, 204].contains(&page.get(path).status), "{path}");
        for root in ["/", &other.root, &cut_short] {
            let answer = page.ask(&format!("GET {root}{path}"), &page.host_header(), b"");
            assert!(answer.status == 403 && answer.text().contains("token"), "{root}{path}");
        }
    }
    let tokenless = Page { host: page.host.clone(), root: "/".into() };
    assert_eq!(tokenless.post(br#"{"do": "pause"}"#).status, 403);
    let foreign = page.ask(&format!("GET {}state", page.root), "Host: other.example\r\n", b"");
    assert_eq!(foreign.status, 403);
}

#[test]
fn other_hosts_and_origins_are_refused() {
    let folder = tempdir().unwrap();
    let (_run, page) = view(folder.path(), "demo");
    let status = |headers: &str| page.ask(&format!("GET {}state", page.root), headers, b"").status;
    for host in ["localhost:9000", "127.0.0.1", "[::1]:80"] {
        assert_eq!(status(&format!("Host: {host}\r\n")), 200, "{host}");
    }
    for host in ["other.example", "localhost.other.example", "127.0.0.1.example", "192.0.2.1", ""] {
        assert_eq!(status(&format!("Host: {host}\r\n")), 403, "{host}");
    }
    assert_eq!(status(""), 403);

    let change = json!({ "do": "set", "class": 0, "key": "threshold", "value": "7" }).to_string();
    let post = |origin: &str, media_type: &str| {
        let host = page.host_header();
        let headers = format!("{host}Origin: {origin}\r\nContent-Type: {media_type}\r\n");
        page.ask(&format!("POST {}command", page.root), &headers, change.as_bytes()).status
    };
    let threshold = || page.state()["tuning"]["classes"][0]["options"]["threshold"].clone();
    let own = format!("http://{}", page.host);
    for origin in ["http://other.example", "null", "http://127.0.0.1:1", &format!("{own}.example")]
    {
        assert_eq!(post(origin, "application/json"), 403, "{origin}");
    }
    assert_eq!(post(&own, "text/plain"), 415);
    assert_eq!(threshold(), 100.0);
    assert_eq!(post(&own, "application/json"), 204);
    assert_eq!(threshold(), 7.0);
}

#[test]
fn requests_that_are_too_large_or_make_no_sense_are_refused() {
    let folder = tempdir().unwrap();
    let (run, page) = view(folder.path(), "demo");
    let padded = |len: usize| format!("{{\"do\": \"pause\"{}}}", " ".repeat(len));
    assert_eq!(page.post(padded(3 << 20).as_bytes()).status, 204);
    assert_eq!(page.post(padded(4 << 20).as_bytes()).status, 413);
    assert_eq!(page.get(&format!("state?{}", "x".repeat(70_000))).status, 414);
    assert_eq!(page.post(b"{").status, 400);
    page.frame();
    for query in ["frame?class=9", "colors.csv?class=0", "colors.csv?class=99"] {
        assert_eq!(page.get(query).status, 422, "{query}");
    }
    page.refuses(json!({ "do": "quit" }), "unknown variant");
    page.refuses(json!({ "do": "speed", "fps": 0 }), "cannot play at 0");
    page.refuses(json!({ "do": "control", "name": "gain", "value": 1 }), "no camera");
    page.refuses(
        json!({ "do": "teach", "class": 0, "colors": [1 << 24], "tolerance": 0 }),
        "24-bit",
    );
    page.refuses(json!({ "do": "teach", "class": 0, "colors": [], "tolerance": 0 }), "empty");
    page.refuses(json!({ "do": "set", "class": 1, "key": "split", "value": "true" }), "no class 1");
    run.interrupt().exits(0);
}

#[test]
fn the_page_can_name_no_file() {
    let folder = tempdir().unwrap();
    crate::common::write_gray(folder.path().join("shape.pgm"), (3, 3), |_, _| 255);
    let (_run, page) = view(folder.path(), "demo");
    let set =
        |key: &str, value: &str| json!({ "do": "set", "class": 0, "key": key, "value": value });
    for key in ["colors", "dark-frame", "morph", "regions", "csv", "source"] {
        page.refuses(set(key, "shape.pgm"), "cannot be changed from the page");
    }
    let [existing, missing] =
        ["shape.pgm", "none.pgm"].map(|name| page.post(set("open", name).to_string().as_bytes()));
    assert_eq!((existing.status, existing.text()), (422, missing.text()));
}

#[test]
fn an_address_that_cannot_be_had_changes_no_file() {
    let folder = tempdir().unwrap();
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap();
    run(folder.path(), &format!("demo --csv a.csv --view={address}"))
        .exits(2)
        .says("cannot listen");
    run(folder.path(), "demo --csv a.csv --view=lab").exits(2).says("an IP address and a port");
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 0);
}
