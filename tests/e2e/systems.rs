//! What each operating system does in its own way comes out the same.

use std::fs;
use std::io::Write;
use std::net::{TcpStream, UdpSocket};

use crate::support::messages::raw;
use crate::support::{BINARY, Scratch, Server, capture, eventually, free_port, http_get, run};

/// Our own binary, in quotes, as a command whose path has a space in it.
fn quoted_program(scratch: &Scratch) -> String {
    fs::create_dir(scratch.path("a b")).unwrap();
    let path = std::path::Path::new(&scratch.path("a b")).join("x.exe");
    #[cfg(unix)]
    std::os::unix::fs::symlink(BINARY, &path).unwrap();
    #[cfg(windows)]
    fs::copy(BINARY, &path).unwrap();
    format!("\"{}\"", path.display())
}

#[test]
fn a_command_keeps_its_quotes() {
    let (scratch, source) = (Scratch::new(), Server::start(&["leaf", "--pool", "a", "--file", &capture("pslots-25")]));
    source.live_with_cpus("a", 60);
    let line =
        format!(r#"{} status --server {} --long --constraint "Cpus > 31""#, quoted_program(&scratch), source.grpc);
    let pool = Server::start(&["leaf", "--pool", "b", "--exec", &line]).live_with_cpus("b", 32);
    assert_eq!(pool["sources"][0]["name"], "exec x.exe");
}

#[test]
fn a_command_that_runs_out_of_time_dies_with_its_children() {
    let (scratch, http) = (Scratch::new(), format!("127.0.0.1:{}", free_port()));
    // With more to do, the shell stays, and the server is its child.
    let line = format!("{} serve --http {http} && echo", quoted_program(&scratch));
    let leaf = Server::start(&["leaf", "--pool", "a", "--exec", &line, "--poll-timeout", "10s", "--interval", "1h"]);
    eventually(|| http_get(&http, "/-/ready"));
    leaf.await_log("timed out");
    eventually(|| http_get(&http, "/-/ready").map_or(Ok(()), Err));
}

#[test]
fn a_tool_that_is_not_installed_is_named() {
    let mut command = std::process::Command::new(BINARY);
    let leaf = Server::of(command.args(["leaf", "--pool", "a", "--bdii", "bdii.invalid"]).env("PATH", "nowhere"));
    leaf.pool_when("a", |pool| pool["error"].to_string().contains("ldapsearch: it is not installed"));
}

#[test]
fn the_unspecified_address_of_ipv6_takes_ipv4_too() {
    let mut leaf =
        Server::start(&["leaf", "--pool", "a", "--http", "[::]:0", "--condor-listen", "[::]:0", "--insecure"]);
    let condor = leaf.process.logged_after("condor=").replace("[::]", "127.0.0.1");
    leaf.http = leaf.http.replace("[::]", "127.0.0.1");
    let update = |name| raw(0, &["MyType = \"Machine\"", name, "MyAddress = \"<127.0.0.1:1>\"", "Cpus = 1"]);
    let mut stream = TcpStream::connect(&condor).unwrap();
    stream.write_all(&update("Name = \"a\"")).unwrap();
    UdpSocket::bind("127.0.0.1:0").unwrap().send_to(&update("Name = \"b\"")[5..], &condor).unwrap();
    leaf.live_with_cpus("a", 2);
}

#[test]
fn keys_and_tokens_are_closed_to_other_users() {
    let scratch = Scratch::new();
    run(&["cert", "ca", "--dir", &scratch.path("")]).success();
    run(&["cert", "pool", "a", "--dir", &scratch.path("")]).success();
    run(&["token", "--key", &scratch.path("leaf.key"), "--output", &scratch.path("token")]).success();
    let open = ["ca.crt", "ca.key", "pool-a.key", "leaf.key", "token"].map(|name| others_may_read(&scratch.path(name)));
    assert_eq!(open, [true, false, false, false, false]);
}

#[cfg(unix)]
fn others_may_read(path: &str) -> bool {
    std::os::unix::fs::MetadataExt::mode(&fs::metadata(path).unwrap()) & 0o044 != 0
}

/// A file with a list that it has only inherited counts as open, since that depends on where it is.
#[cfg(windows)]
fn others_may_read(path: &str) -> bool {
    use windows_permissions::constants::{AceFlags, SeObjectType, SecurityInformation};
    let own = windows_permissions::utilities::current_process_sid().unwrap().to_string();
    let found = windows_permissions::wrappers::GetNamedSecurityInfo(
        path,
        SeObjectType::SE_FILE_OBJECT,
        SecurityInformation::Dacl,
    );
    let found = found.unwrap();
    let list = found.dacl().unwrap();
    (0..list.len()).map(|at| list.get_ace(at).unwrap()).any(|entry| {
        let holder = entry.sid().unwrap().to_string();
        entry.flags().contains(AceFlags::Inherited) || !["S-1-5-18", "S-1-5-32-544", &own].contains(&holder.as_str())
    })
}
