//! Who is let in, and who is refused.

use std::fs;
use std::io::Read;

use crate::support::certificates::Certificates;
use crate::support::{Scratch, Server, capture, eventually, http_get_with, run};

fn secured_top(authority: &Certificates, flags: &[&str]) -> Server {
    Server::top(&[&["--tls-cert", &authority.issue(&["server", "top.example"])], flags].concat())
}

fn leaf_with(top: &Server, pool: &str, certificate: &str) -> Server {
    top.leaf(pool, &["--tls-cert", certificate, "--file", &capture("pslots-25")])
}

#[test]
fn no_certificate_and_another_cas_are_refused_in_both_directions() {
    let (authority, stranger) = (Certificates::new(), Certificates::new());
    let top = secured_top(&authority, &[]);
    top.ask(&["totals"]).assert_refused(1, "--tls-cert");
    top.await_log("it does not speak TLS");
    let foreign = stranger.issue(&["reader", "ana"]);
    top.ask(&["totals", "--tls-cert", &foreign]).assert_refused(1, "from a CA that is not in --tls-ca");
    let trusting = ["totals", "--tls-cert", &foreign, "--tls-ca", &authority.0.path("ca.crt")];
    top.ask(&trusting).assert_refused(1, "it does not trust the CA of our certificate");

    assert!(authority.https_get(&top.grpc, "/").unwrap_err().to_string().contains("CertificateRequired"));
    eventually(|| (top.refusals("handshake") >= 3.0).then_some(()).ok_or("too few are counted"));
    Server::top(&[]).ask(&trusting).assert_refused(1, "it does not speak TLS");
}

#[test]
fn each_certificate_does_its_own_part_only() {
    let authority = Certificates::new();
    let top = secured_top(&authority, &["--expect-pool", "retired"]);
    let (reader, operator) = (authority.issue(&["reader", "ana"]), authority.issue(&["operator", "ana"]));
    let chem = authority.issue(&["pool", "chem", "--host", "leaf.example"]);
    let leaf = leaf_with(&top, "chem", &chem);
    top.live_with_cpus("chem", 60);
    assert_eq!(top.json(&["totals", "--constraint", "true", "--tls-cert", &reader])["total"]["cpus"], 60);

    leaf_with(&top, "bio", &chem).await_log("CN=pool-chem may not speak for pool bio");
    leaf_with(&top, "bio", &reader).await_log("it takes a pool's or a relay's certificate");
    let bio = authority.issue(&["pool", "bio"]);
    for certificate in [&reader, &operator] {
        leaf.ask(&["advertise", &capture("rich-25"), "--tls-cert", certificate]).assert_refused(1, "the pool's own");
    }
    top.ask(&["status", "--tls-cert", &bio]).assert_refused(1, "a reader's or an operator's");
    leaf_with(&leaf, "bio", &bio).await_log("it shows the certificate of another pool");
    // The one name that both have lets this past the client's own check.
    let misnamed = Server::start(&["leaf", "--pool", "math", "--tls-cert", &chem]);
    misnamed.ask(&["advertise", &capture("rich-25"), "--tls-cert", &chem]).assert_refused(1, "the pool's own");
    leaf.ask(&["advertise", &capture("pslots-25"), "--tls-cert", &chem]).success();
    top.ask(&["pools", "--forget", "retired", "--tls-cert", &reader]).assert_refused(1, "an operator's");
    let left = top.json(&["pools", "--forget", "retired", "--tls-cert", &operator]);
    assert_eq!(left["pools"].as_array().unwrap().len(), 1);
    assert!(top.refusals("rights") >= 4.0);
}

#[test]
fn one_certificate_has_only_so_many_connections() {
    let authority = Certificates::new();
    let top = secured_top(&authority, &[]);
    let [greedy, modest] = ["greedy", "modest"].map(|name| authority.issue(&["reader", name]));
    // The server speaks first, if it lets us in.
    let open = |_| {
        let mut connection = authority.connect(&top.grpc, Some(&greedy)).unwrap();
        connection.read_exact(&mut [0]).ok().map(|()| connection)
    };
    let connections: Vec<_> = (0..300).filter_map(open).collect();
    assert_eq!((connections.len(), top.refusals("connections")), (256, 44.0));
    top.ask(&["totals", "--tls-cert", &modest]).success();
    drop(connections);
    eventually(|| open(0).ok_or("it is still refused"));
}

#[test]
fn a_relay_speaks_only_for_the_pools_that_it_lists() {
    let authority = Certificates::new();
    let top = secured_top(&authority, &[]);
    let certificate = authority.issue(&["relay", "relay.example", "--pool", "chem,math"]);
    let relay = Server::top(&["--tls-cert", &certificate, "--upstream", &top.grpc]);
    let _bio = leaf_with(&relay, "bio", &authority.issue(&["pool", "bio"]));
    relay.await_log("may not speak for pool bio");
    let _chem = leaf_with(&relay, "chem", &authority.issue(&["pool", "chem"]));
    top.live_with_cpus("chem", 60);
    assert_eq!(top.metric("supercollector_pool_up"), Some(1.0));
}

#[test]
fn an_expired_certificate_loses_its_stream_and_gets_no_other() {
    let authority = Certificates::new();
    let top = secured_top(&authority, &["--stale-after", "1s"]);
    let certificate = authority.issue(&["pool", "chem", "--lifetime", "10s"]);
    let leaf = leaf_with(&top, "chem", &certificate);
    assert!(leaf.metric("supercollector_certificate_expiry_timestamp_seconds{certificate=\"grpc\"}") > Some(1.7e9));
    top.live_with_cpus("chem", 60);
    top.pool_in("chem", "stale");
    top.await_log("its certificate has expired");
    leaf.await_log("it says that our certificate has expired");
    run(&["leaf", "--pool", "chem", "--tls-cert", &certificate]).assert_refused(2, "it expired at");

    if cfg!(unix) {
        authority.issue(&["pool", "chem", "--renew"]);
        leaf.process.signal("HUP");
        top.live_with_cpus("chem", 60);
    }
}

#[cfg(unix)]
#[test]
fn hup_shuts_out_a_revoked_pool_and_a_bad_file_changes_nothing() {
    let authority = Certificates::new();
    let top = secured_top(&authority, &["--stale-after", "1s"]);
    let [chem, _bio] = ["chem", "bio"].map(|pool| leaf_with(&top, pool, &authority.issue(&["pool", pool])));
    top.live_with_cpus("chem", 60);
    // The renewed certificate is not the one in use.
    authority.issue(&["pool", "chem", "--renew"]);
    authority.cert(&["revoke", "pool-chem"]);
    top.process.signal("HUP");
    top.pool_in("chem", "stale");
    chem.await_log("it says that our certificate is revoked");

    fs::remove_file(authority.0.path("ca.crl")).unwrap();
    top.process.signal("HUP");
    top.await_log("the old credentials stay in force");
    assert_eq!(top.metric("supercollector_last_reload_successful"), Some(0.0));
    leaf_with(&top, "chem", &authority.0.path("pool-chem.crt")).await_log("revoked");
    top.live_with_cpus("bio", 60);
}

#[test]
fn a_new_ca_beside_the_old_keeps_what_that_has_revoked() {
    let (old, new) = (Certificates::new(), Certificates::new());
    let readers = [old.issue(&["reader", "gone"]), old.issue(&["reader", "kept"])];
    old.cert(&["revoke", "reader-gone"]);
    for name in ["ca.crt", "ca.crl"] {
        new.0.write(name, [&old, &new].map(|ca| fs::read(ca.0.path(name)).unwrap()).concat());
    }
    let newcomer = new.issue(&["reader", "new"]);
    new.cert(&["revoke", &newcomer]);
    let top = secured_top(&new, &[]);
    let ask = |certificate| top.ask(&["totals", "--tls-cert", certificate, "--tls-ca", &new.0.path("ca.crt")]);
    ask(&readers[1]).success();
    [&readers[0], &newcomer].into_iter().for_each(|revoked| ask(revoked).assert_refused(1, "is revoked"));
}

#[cfg(unix)]
#[test]
fn keys_are_for_their_owner_and_nothing_is_overwritten_unasked() {
    use std::os::unix::fs::PermissionsExt;
    let authority = Certificates::new();
    authority.cert(&["pool", "../a b"]);
    let mode = |name| fs::metadata(authority.0.path(name)).unwrap().permissions().mode() & 0o777;
    assert_eq!(["ca.key", "pool-..%2Fa%20b.key", "pool-..%2Fa%20b.crt"].map(mode), [0o600, 0o600, 0o644]);
    run(&["cert", "pool", "../a b", "--dir", &authority.0.path("")]).assert_refused(1, "add --renew");
    run(&["cert", "ca", "--dir", &authority.0.path("")]).assert_refused(1, "has a CA already");
}

#[test]
fn a_listener_off_loopback_needs_credentials() {
    let authority = Certificates::new();
    let (server, pool) = (authority.issue(&["server", "top"]), authority.issue(&["pool", "chem"]));
    let check = |flags: &[&str]| run(&[flags, &["--check-config"]].concat());
    check(&["serve", "--listen", "0.0.0.0:0"]).assert_refused(2, "open to anyone");
    check(&["serve", "--listen", "0.0.0.0:0", "--tls-cert", &server]).success();
    check(&["serve", "--http", "0.0.0.0:0", "--http-cert", &server]).assert_refused(2, "--http-token");
    check(&["leaf", "--pool", "chem", "--listen", "0.0.0.0:0", "--tls-cert", &pool])
        .assert_refused(2, "names this host");
    check(&["serve", "--tls-cert", &pool]).assert_refused(2, "names no host");
    check(&["serve", "--tls-cert", &server, "--tls-key", &authority.0.path("ca.key")])
        .assert_refused(2, "not a usable key");
}

#[test]
fn http_takes_its_token_from_a_program_or_a_browser() {
    let scratch = Scratch::new();
    let top = Server::top(&["--http-token", &scratch.write("token", "\u{feff}0123456789abcdef\r\n")]);
    let status =
        |path, header: &str| http_get_with(&top.http, path, &format!("Authorization: {header}\r\n")).unwrap().0;
    for path in ["/", "/metrics", "/api/v1/totals"] {
        let headers =
            ["Bearer 0123456789abcdef", "Basic YTowMTIzNDU2Nzg5YWJjZGVm", "Bearer 0123456789abcdeF", "Bearer"];
        assert_eq!(headers.map(|header| status(path, header)), [200, 200, 401, 401]);
    }
    assert_eq!([top.get("/metrics").0, top.get("/-/ready").0], [401, 200]);
    assert!(!top.process.log().contains("0123456789"));

    if cfg!(unix) {
        let token = run(&["token", "--http"]).success();
        scratch.write("token", &token);
        top.process.signal("HUP");
        eventually(|| {
            (status("/", &format!("Bearer {}", token.trim())) == 200).then_some(()).ok_or("the old one holds")
        });
        assert_eq!(status("/", "Bearer 0123456789abcdef"), 401);
    }
}

#[test]
fn http_is_served_under_tls() {
    let authority = Certificates::new();
    let top = Server::top(&["--http-cert", &authority.issue(&["server", "top"])]);
    let page = authority.https_get(&top.http, "/metrics");
    assert!(page.unwrap().contains("supercollector_certificate_expiry_timestamp_seconds{certificate=\"http\"}"));
}
