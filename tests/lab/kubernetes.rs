//! The manifests, before a real API server. There is no node, so no pod runs.

use std::process::Command;

use crate::support::certificates::Certificates;
use crate::support::{Daemon, Outcome, eventually, free_port, repository};

#[test]
fn the_api_server_takes_the_manifests_under_the_strictest_policy_for_pods() {
    let authority = Certificates::new();
    let (files, certificate) = (&authority.0, authority.issue(&["server", "localhost"]));
    let key = certificate.replace(".crt", ".key");
    let [clients, peers] = [(); 2].map(|()| format!("http://127.0.0.1:{}", free_port()));
    let port = free_port();
    let _etcd = Daemon::start(Command::new("etcd").args([
        format!("--data-dir={}", files.path("etcd")),
        format!("--listen-client-urls={clients}"),
        format!("--advertise-client-urls={clients}"),
        format!("--listen-peer-urls={peers}"),
        format!("--initial-advertise-peer-urls={peers}"),
        format!("--initial-cluster=default={peers}"),
    ]));
    let server = Daemon::start(
        Command::new("kube-apiserver")
            .args(["--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none"])
            .args(["--service-account-issuer=lab", "--service-cluster-ip-range=192.0.2.0/24"])
            .args([
                format!("--etcd-servers={clients}"),
                format!("--secure-port={port}"),
                format!("--tls-cert-file={certificate}"),
                format!("--tls-private-key-file={key}"),
                format!("--service-account-key-file={certificate}"),
                format!("--service-account-signing-key-file={key}"),
                format!("--token-auth-file={}", files.write("tokens", "lab,admin,1,system:masters\n")),
            ]),
    );
    let kubectl = |arguments: &[&str]| {
        let flags = [
            format!("--server=https://127.0.0.1:{port}"),
            format!("--certificate-authority={}", files.path("ca.crt")),
            "--token=lab".into(),
        ];
        let mut command = Command::new("kubectl");
        Outcome::of(command.env("HOME", files.path("")).args(flags).args(arguments).current_dir(repository("deploy")))
    };
    let label = ["label", "namespace", "default", "pod-security.kubernetes.io/warn=restricted"];
    eventually(|| if kubectl(&label).code == Some(0) { Ok(()) } else { Err(server.log()) });
    let created = kubectl(&["apply", "-k", "kubernetes", "--validate=strict", "--warnings-as-errors"]).success();
    assert_eq!(created.lines().filter(|line| line.starts_with("statefulset")).count(), 2, "{created}");
}
