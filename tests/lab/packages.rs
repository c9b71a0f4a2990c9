//! `deploy/package`, given the binaries of this build, and the ways to install from source.

use std::fs;
use std::process::Command;
use std::sync::LazyLock;

use crate::condor::Condor;
use crate::container::Container;
use crate::support::examples::{Example, check_page};
use crate::support::{BINARY, Outcome, Scratch, capture, eventually, repository};
use crate::windows::WINDOWS_BINARY;

const VERSION: &str = env!("CARGO_PKG_VERSION");
const DIRECTORY: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/packages");

/// Runs `script` among the packages.
fn output_of(script: &str) -> String {
    static BUILT: LazyLock<String> = LazyLock::new(|| {
        let _ = fs::remove_dir_all(DIRECTORY);
        let flags = ["--output", DIRECTORY, "--linux", BINARY, "--windows", &WINDOWS_BINARY];
        Outcome::of(Command::new(repository("deploy/package")).args(flags)).success()
    });
    LazyLock::force(&BUILT);
    Outcome::of(Command::new("bash").args(["-eo", "pipefail", "-c", script]).current_dir(DIRECTORY)).success()
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| text.contains(part)), "not all of {parts:?} are in:\n{text}");
}

#[test]
fn the_packages_have_their_checksums_and_their_contents() {
    assert_eq!(output_of("sha256sum --check SHA256SUMS").matches(": OK").count(), 4);
    let common = [
        "bin/supercollector\n",
        "lib/systemd/system/supercollector-leaf@.service",
        "lib/sysusers.d/supercollector.conf",
        "share/man/man1/supercollector-leaf.1.gz",
        "share/bash-completion/completions/supercollector",
        "share/doc/supercollector/docs/getting-started.md",
    ];
    for listing in ["dpkg-deb --contents *.deb", "rpm -qlp *.rpm", "tar -tf *.tar.gz"] {
        assert_has(&output_of(listing), &common);
    }
    assert_has(&output_of("unzip -l *.zip"), &["supercollector.exe", "docs/windows.md", "LICENSE"]);
    output_of("lintian --fail-on error *.deb");
}

#[test]
fn the_rpm_keeps_settings_and_restarts_what_runs() {
    let flags = output_of(r"rpm -qp --qf '[%{FILENAMES} %{FILEFLAGS:fflags} %{FILEUSERNAME}\n]' *.rpm");
    assert_has(&flags, &["/etc/supercollector/supercollector.toml cn root", "/etc/supercollector/leaf.toml cn root"]);
    assert!(!flags.contains("/var/"), "removal would take what is there");
    let unit = output_of("rpm2archive -n - <*.rpm | tar -xO ./usr/lib/systemd/system/supercollector.service");
    assert_has(&unit, &["ExecStart=/usr/bin/supercollector serve"]);
}

#[test]
fn cargo_finds_one_package_to_install_and_all_that_it_needs() {
    let cargo = |arguments: &[&str]| Outcome::of(Command::new("cargo").args(arguments).current_dir(repository("")));
    let (home, url) = (Scratch::new(), format!("file://{}", repository("").display()));
    // It gets to look for the binary only once it has chosen the package.
    let refusal = cargo(&["install", "--locked", "--git", &url, "--root", &home.path(""), "--bin", "none"]).stderr;
    assert_has(&refusal, &[&format!("Installing supercollector v{VERSION}"), "no bin target named `none`"]);
    let listed = cargo(&["package", "--list", "--allow-dirty"]).success();
    assert_has(&listed, &["Cargo.lock", "proto/supercollector/v1/query.proto", "src/present/web/page/assets/page.css"]);
}

/// A real collector with a captured pool, under the name `cm.POOL.example`.
fn central_manager(debian: &Container, pool: &str, address: &str, scenario: &str) -> Condor {
    let settings = [format!("NETWORK_INTERFACE = {address}"), format!("COLLECTOR_HOST = {address}:9618")];
    let mut manager = Condor::new("25", &settings.each_ref().map(String::as_str));
    manager.launcher = debian.network();
    manager.start(&["condor_collector", "-f", "-p", "9618"]);
    eventually(|| Some(manager.run(&["condor_status"])).filter(|outcome| outcome.code != Some(0)).map_or(Ok(()), Err));
    manager.advertise(address, &fs::read_to_string(capture(scenario)).unwrap());
    debian.run(&format!("echo {address} cm.{pool}.example >>/etc/hosts")).success();
    manager
}

#[test]
fn the_first_walk_works_under_systemd_and_an_upgrade_or_removal_keeps_history() {
    let debian = Container::boot();
    output_of(&format!("cp *.deb '{}'", debian.path("root")));
    debian.run("echo 127.0.0.1 top.example.org >>/etc/hosts").success();
    // A leaf would wait for minutes for the rest of the ads of a collector that has only just started.
    debian.run("systemctl set-environment SUPERCOLLECTOR_WARMUP=0s").success();
    let _pools = [("chem", "127.0.0.2", "pslots-25"), ("physics", "127.0.0.3", "static-23")]
        .map(|(pool, address, scenario)| central_manager(&debian, pool, address, scenario));
    check_page("docs/getting-started.md", |example| match example {
        Example::Script(script) if script.contains("cert ca") => {
            let page = debian.run(r"exec 3<>/dev/tcp/127.0.0.1/9631; printf 'GET / HTTP/1.0\r\n\r\n' >&3; cat <&3");
            assert_has(&page.success(), &[">chem</a>", ">physics</a>"]);
            other_accounts_read_and_only_the_services_group_writes(&debian);
            debian.run(script).success()
        }
        Example::Script(script) => debian.run(script).success(),
        Example::Shown { command, .. } if std::env::var_os("UPDATE_GOLDEN").is_some() => {
            std::thread::sleep(std::time::Duration::from_secs(15));
            debian.run(command).success()
        }
        Example::Shown { command, output } => {
            debian.await_output(command, output);
            output.to_owned()
        }
    });

    let units = "supercollector supercollector-leaf@chem";
    let reloads = "journalctl -q -u supercollector -u supercollector-leaf@chem | grep -c 'reloaded credentials'";
    debian.run(&format!("test ! -e /bin/kill; systemctl reload {units}")).success();
    debian.await_output(reloads, "2\n");

    let first_sample = "supercollector history --since 1h --step 1m --pool chem --format csv --tls-cert certs/reader-me.crt \
                        | sed -n 2p | cut -d, -f1-4";
    let sample = debian.run(first_sample).success();
    assert!(sample.ends_with(",4,0,11\n"), "{sample}");
    let processes = || debian.run(&format!("systemctl is-active {units}; systemctl show -P MainPID {units}")).success();
    let before = processes();
    debian.run("dpkg -i *.deb; grep -q ^tls-cert /etc/supercollector/supercollector.toml").success();
    assert!(
        processes()
            .split_whitespace()
            .all(|word| word == "active" || !before.split_whitespace().any(|old| old == word))
    );
    debian.await_output(first_sample, &sample);

    debian.run("dpkg --remove supercollector").success();
    debian.await_output(&format!("systemctl is-active {units}"), "inactive\ninactive\n");
    debian.run("cp /etc/supercollector/supercollector.toml .; dpkg --purge supercollector").success();
    assert_eq!(debian.run("find /etc/systemd -name 'supercollector*'").success(), "");
    debian.run("dpkg -i *.deb; cp supercollector.toml /etc/supercollector; systemctl start supercollector").success();
    debian.await_output(first_sample, &sample);

    debian.run("systemctl stop supercollector; dpkg --purge supercollector; userdel supercollector").success();
    the_scripts_of_the_rpm_do_their_work(&debian);
}

fn other_accounts_read_and_only_the_services_group_writes(debian: &Container) {
    fs::copy(capture("rich-25"), debian.path("srv/ads")).unwrap();
    debian.run("useradd guest; useradd -G supercollector member").success();
    let leaf = "$(journalctl -q -u supercollector-leaf@chem | grep -o 'grpc=[0-9.:]*' | cut -d= -f2)";
    let run_as = |user: &str, line: &str| debian.run(&format!("cd /; runuser -u {user} -- {line}"));
    assert_has(&run_as("guest", "supercollector totals --by user").success(), &["alice@lab.example"]);
    for change in [
        "forget-user alice@lab.example",
        "backup /tmp/copy",
        &format!("advertise --invalidate /srv/ads --server {leaf}"),
    ] {
        run_as("guest", &format!("supercollector {change}")).assert_refused(1, "guest may not change");
        run_as("member", &format!("supercollector {change}")).success();
    }
    for change in ["pools --forget chem", "amend erase --pool chem --since 1h --until 1m --yes"] {
        run_as("guest", &format!("supercollector {change}")).assert_refused(1, "guest may not change");
    }
    let leaf = "timeout 3 supercollector leaf --pool mine --file /srv/ads --upstream :9630 --state-dir /tmp/mine";
    eventually(|| {
        Some(run_as("guest", leaf)).filter(|own| !own.stderr.contains("guest may not change")).map_or(Ok(()), Err)
    });
    for user in ["guest", "member"] {
        run_as(user, "cat /var/lib/supercollector/history.sqlite").assert_refused(1, "Permission denied");
    }
    debian.run("journalctl -q -u supercollector | grep 'forget a user by=\"member\"'").success();
}

/// They are run as rpm would run them: their argument is how many versions will be installed afterwards.
fn the_scripts_of_the_rpm_do_their_work(debian: &Container) {
    output_of(&format!("rpm2archive -n - <*.rpm | tar -x -C '{}'", debian.path("")));
    for name in ["POSTIN", "PREUN", "POSTUN"] {
        output_of(&format!("rpm -qp --qf '%{{{name}}}' *.rpm >'{}'", debian.path(&format!("root/{name}"))));
    }
    let units = "supercollector supercollector-leaf@chem";
    let starts = "systemctl show -P InvocationID supercollector-leaf@chem";
    let first = debian.run(&format!("sh POSTIN 1; systemctl enable --now {units}; {starts}")).success();
    let second = debian.run(&format!("sh POSTIN 2; sh PREUN 1; sh POSTUN 1; systemctl -q is-active {units}; {starts}"));
    assert_ne!(second.success(), first);
    let removed =
        debian.run(&format!("sh PREUN 0; sh POSTUN 0; systemctl is-enabled {units} || systemctl is-active {units}"));
    assert_eq!(removed.stdout, "disabled\ndisabled\ninactive\ninactive\n");
}
