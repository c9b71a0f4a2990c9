//! A leaf polls real collectors by each method of authentication, and never by one that it was not given.

use std::process::Command;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde_json::json;

use crate::condor::{Condor, SECURED, VERSIONS};
use crate::support::certificates::Certificates;
use crate::support::{Outcome, Scratch, Server, eventually, free_port, slot};

/// A collector with 3 cores, which only root can advertise to.
pub fn collector(version: &'static str, settings: &[&str]) -> Condor {
    let mut pool =
        Condor::new(version, &[&SECURED[..], &["SEC_CLIENT_AUTHENTICATION_METHODS = FS"], settings].concat());
    start(&mut pool);
    pool
}

fn start(pool: &mut Condor) {
    pool.start(&["condor_collector", "-f", "-p", &pool.port.to_string()]);
    std::fs::write(pool.path("ad"), slot("a", "Cpus = 3; State = \"Unclaimed\"; MyAddress = \"<127.0.0.1:9>\""))
        .unwrap();
    let advertise = ["condor_advertise", "UPDATE_STARTD_AD", "ad"];
    eventually(|| Some(pool.run(&advertise)).filter(|outcome| outcome.code != Some(0)).map_or(Ok(()), Err));
}

fn poll(pool: &Condor, options: &str, flags: &[&str]) -> Server {
    let address = format!("127.0.0.1:{}{options}", pool.port);
    Server::start(&[&["leaf", "--pool", "a", "--condor-poll", &address], flags].concat())
}

#[track_caller]
fn assert_refused(leaf: Server, cause: &str) {
    let pool = leaf.pool_when("a", |pool| pool["error"].is_string());
    assert!(pool["error"].as_str().unwrap().contains(cause) && pool["total"]["cpus"].is_null(), "{pool}");
}

pub fn token(pool: &Condor, key: &str) -> String {
    pool.run(&["condor_token_create", "-identity", "leaf@lab.example", "-authz", "READ", "-key", key]).success()
}

#[test]
fn anonymous_is_used_only_without_credentials() {
    for version in VERSIONS {
        let pool = collector(version, &["SEC_READ_AUTHENTICATION_METHODS = IDTOKENS, FS, ANONYMOUS"]);
        poll(&pool, "", &[]).live_with_cpus("a", 3);
        let authority = Certificates::new();
        let by_ssl = poll(&pool, "", &["--condor-ca", &authority.0.path("ca.crt")]);
        assert_refused(by_ssl, "it offers TOKEN, ANONYMOUS, FS, and the leaf was told to use SSL");
    }
}

#[test]
fn a_pool_with_no_shared_method_is_read_only_if_it_can_do_without() {
    for version in VERSIONS {
        let strict = collector(version, &["SEC_READ_AUTHENTICATION_METHODS = FS, CLAIMTOBE"]);
        assert_refused(poll(&strict, "", &[]), "it offers FS, CLAIMTOBE, and the leaf has no credentials; use --exec");
        let lenient = ["AUTHENTICATION = PREFERRED", "ENCRYPTION = OPTIONAL", "INTEGRITY = OPTIONAL"]
            .map(|setting| format!("SEC_READ_{setting}"));
        poll(&collector(version, &lenient.each_ref().map(String::as_str)), "", &[]).live_with_cpus("a", 3);
    }
}

#[test]
fn ssl_checks_the_collector_and_shows_our_certificate() {
    for version in VERSIONS {
        let (authority, stranger, scratch) = (Certificates::new(), Certificates::new(), Scratch::new());
        let host = authority.issue(&["pool", "cm", "--host", "cm.lab.example"]);
        let [own, foreign] = [&authority, &stranger].map(|authority| authority.issue(&["pool", "chem"]));
        let key_of = |certificate: &str| certificate.replace(".crt", ".key");
        let (ca, named) = (authority.0.path("ca.crt"), "?alias=cm.lab.example");
        let ssl = format!(
            "SEC_READ_AUTHENTICATION_METHODS = SSL, ANONYMOUS\nAUTH_SSL_SERVER_CAFILE = {ca}\n\
             AUTH_SSL_SERVER_CERTFILE = {host}\nAUTH_SSL_SERVER_KEYFILE = {}",
            key_of(&host)
        );

        let open = collector(version, &[&ssl]);
        poll(&open, named, &["--condor-ca", &ca]).live_with_cpus("a", 3);
        poll(&open, named, &["--condor-ca", &authority.0.path("")]).live_with_cpus("a", 3);
        assert_refused(poll(&open, named, &["--condor-ca", &stranger.0.path("ca.crt")]), "not in --condor-ca");
        assert_refused(poll(&open, "?alias=other.lab.example", &["--condor-ca", &ca]), "is for another host");

        let map = format!("CERTIFICATE_MAPFILE = {}", scratch.write("map", "SSL /CN=chem/ leaf@lab.example\n"));
        let demands = ["AUTH_SSL_REQUIRE_CLIENT_CERTIFICATE = true", "ALLOW_READ = leaf@lab.example/*"];
        let closed = collector(version, &[&[&*ssl, &map][..], &demands].concat());
        let showing = |certificate: &str| {
            let key = key_of(certificate);
            poll(&closed, named, &["--condor-ca", &ca, "--condor-cert", certificate, "--condor-cert-key", &key])
        };
        showing(&own).live_with_cpus("a", 3);
        assert_refused(showing(&foreign), "it refused our certificate");
        assert_refused(poll(&closed, named, &["--condor-ca", &ca]), "give one with --condor-cert");

        let leaves = [ca.clone(), authority.0.path("")].map(|trusted| poll(&open, named, &["--condor-ca", &trusted]));
        leaves.iter().for_each(|leaf| drop(leaf.live_with_cpus("a", 3)));
        authority.cert(&["revoke", "pool-cm"]);
        leaves
            .iter()
            .for_each(|leaf| drop(leaf.pool_when("a", |pool| pool["error"].to_string().contains("has been revoked"))));
    }
}

/// An issuer of SciTokens whose key is in the collector's cache already, so that it is never asked.
struct Issuer {
    url: String,
    files: Scratch,
}

impl Issuer {
    fn new() -> Self {
        let issuer = Self { url: format!("https://127.0.0.1:{}", free_port()), files: Scratch::new() };
        issuer.shell("chmod 777 . && mkdir -m 777 scitokens && openssl genrsa -out key 2048");
        let modulus = issuer
            .shell("openssl rsa -in key -noout -modulus | cut -d= -f2 | basenc -d --base16 | basenc -w0 --base64url");
        let key = json!({"kty": "RSA", "alg": "RS256", "kid": "k", "e": "AQAB", "n": modulus.trim_end_matches('=')});
        let keys = json!({"jwks": {"keys": [key]}, "expires": i32::MAX, "next_update": i32::MAX});
        let cache = rusqlite::Connection::open(issuer.files.path("scitokens/scitokens_cpp.sqllite")).unwrap();
        cache
            .execute("CREATE TABLE keycache (issuer text UNIQUE PRIMARY KEY NOT NULL, keys text NOT NULL)", [])
            .unwrap();
        cache.execute("INSERT INTO keycache VALUES (?, ?)", [&issuer.url, &keys.to_string()]).unwrap();
        issuer.shell("chmod 666 scitokens/*");
        issuer
    }

    fn shell(&self, line: &str) -> String {
        Outcome::of(Command::new("sh").args(["-c", line]).current_dir(self.files.path(""))).success()
    }

    fn token(&self, audience: &str) -> String {
        let now = jiff::Timestamp::now().as_second();
        let claims = json!({
            "iss": self.url, "sub": "leaf", "aud": audience, "scope": "condor:/READ", "ver": "scitoken:2.0", "jti": "1",
            "iat": now - 60, "nbf": now - 60, "exp": now + 3600,
        });
        let signed = [json!({"alg": "RS256", "kid": "k", "typ": "JWT"}), claims]
            .map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string()))
            .join(".");
        self.files.write("signed", &signed);
        let signature = self.shell("openssl dgst -sha256 -sign key signed | basenc -w0 --base64url");
        format!("{signed}.{}\r\n", signature.trim_end_matches('='))
    }
}

#[test]
fn a_scitoken_is_read_anew_for_each_poll_and_never_logged() {
    for version in VERSIONS {
        let (authority, issuer) = (Certificates::new(), Issuer::new());
        let (host, ca) = (authority.issue(&["pool", "cm", "--host", "cm.lab.example"]), authority.0.path("ca.crt"));
        let settings = format!(
            "SEC_READ_AUTHENTICATION_METHODS = SCITOKENS\nALLOW_READ = leaf@lab.example/*\nSCITOKENS_SERVER_AUDIENCE = ce\n\
             SEC_SCITOKENS_CACHE = {}\nCERTIFICATE_MAPFILE = {}\nAUTH_SSL_SERVER_CAFILE = {ca}\n\
             AUTH_SSL_SERVER_CERTFILE = {host}\nAUTH_SSL_SERVER_KEYFILE = {}",
            issuer.files.path(""),
            issuer.files.write("map", format!("SCITOKENS {},leaf leaf@lab.example\n", issuer.url)),
            host.replace(".crt", ".key")
        );
        let (pool, named) = (collector(version, &[&settings]), "?alias=cm.lab.example");
        assert_refused(poll(&pool, named, &["--condor-ca", &ca]), "use --condor-scitoken");
        let wrong = issuer.token("another");
        let leaf = poll(&pool, named, &["--condor-ca", &ca, "--condor-scitoken", &issuer.files.write("token", &wrong)]);
        leaf.pool_when("a", |pool| pool["error"].to_string().contains("it refused the SciToken"));
        issuer.files.write("token", issuer.token("ce"));
        leaf.live_with_cpus("a", 3);
        assert!(wrong.trim().split('.').all(|part| !leaf.process.log().contains(part)));
    }
}

#[test]
fn a_directory_of_tokens_outlasts_a_rotation_of_keys() {
    for version in VERSIONS {
        let tokens = Scratch::new();
        let mut pool =
            Condor::new(version, &[&SECURED[..], &["SEC_TOKEN_POOL_SIGNING_KEY_FILE = /dev/null/no"]].concat());
        pool.write_private("passwords.d/first", "the first signing key of this pool");
        start(&mut pool);
        tokens.write("a-first", token(&pool, "first"));
        tokens.write("README", "Tokens for the leaf.");
        let leaf = poll(&pool, "", &["--condor-token", &tokens.path("")]);
        leaf.live_with_cpus("a", 3);

        // First to a key of another name, then to a new one under that name.
        for (file, secret) in
            [("b-second", "the second signing key of this pool"), ("c-third", "the third signing key")]
        {
            pool.stop();
            let _ = std::fs::remove_file(pool.path("passwords.d/first"));
            pool.write_private("passwords.d/second", secret);
            start(&mut pool);
            leaf.pool_when("a", |pool| pool["error"].to_string().contains("key"));
            tokens.write(file, token(&pool, "second"));
            leaf.live_with_cpus("a", 3);
        }
    }
}

#[test]
fn condor_ping_learns_what_it_may_do() {
    for version in VERSIONS {
        let (tools, scratch) = (Condor::new(version, &[]), Scratch::new());
        let key = scratch.path("key");
        let token = crate::support::run(&["token", "--key", &key, "--scope", "ADVERTISE_STARTD"]).success();
        tools.write_private("tokens.d/leaf", &token);
        let mut leaf = Server::start(&["leaf", "--pool", "a", "--condor-listen", ":0", "--condor-key", &key]);
        let address = format!("<{}>", leaf.process.logged_after("condor="));
        for (level, is_allowed) in [
            ("READ", true),
            ("ADVERTISE_STARTD", true),
            ("UPDATE_STARTD_AD", true),
            ("DAEMON", false),
            ("CONFIG", false),
        ] {
            let outcome = tools.run(&["condor_ping", "-address", &address, level]);
            assert_eq!(outcome.stdout.contains("succeeded"), is_allowed, "{level}: {outcome:?}");
        }
    }
}
