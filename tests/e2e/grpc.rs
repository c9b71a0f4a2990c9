//! The gRPC API, as another program would use it.

use futures_util::{StreamExt, stream};
use supercollector::rpc::proto::{self, attach_request, change};
use tonic::Code;
use tonic_health::pb::{HealthCheckRequest, health_check_response::ServingStatus, health_client::HealthClient};
use tonic_reflection::pb::v1::server_reflection_client::ServerReflectionClient;
use tonic_reflection::pb::v1::{ServerReflectionRequest, server_reflection_request, server_reflection_response};

use crate::support::overload::channel;
use crate::support::{Server, capture};

#[tokio::test]
async fn health_and_reflection_name_the_services_of_the_role() {
    let top = Server::top(&[]);
    let leaf = top.leaf("chem", &[]);
    for (server, own) in [(&top, &["Admin", "Federation", "Query"][..]), (&leaf, &["Ingest", "Query"])] {
        let message_request = Some(server_reflection_request::MessageRequest::ListServices(String::new()));
        let request = stream::iter([ServerReflectionRequest { host: String::new(), message_request }]);
        let mut replies =
            ServerReflectionClient::new(channel(server).await).server_reflection_info(request).await.unwrap();
        let reply = replies.get_mut().message().await.unwrap().unwrap().message_response;
        let Some(server_reflection_response::MessageResponse::ListServicesResponse(list)) = reply else {
            panic!("{reply:?}")
        };
        let mut listed: Vec<_> =
            list.service.iter().filter_map(|service| service.name.strip_prefix("supercollector.v1.")).collect();
        listed.sort_unstable();
        assert_eq!(listed, own);
        for service in ["", "supercollector.v1.Query"] {
            let reply =
                HealthClient::new(channel(server).await).check(HealthCheckRequest { service: service.into() }).await;
            assert_eq!(reply.unwrap().get_ref().status(), ServingStatus::Serving);
        }
    }
}

#[tokio::test]
async fn a_bad_ad_in_a_batch_is_named_and_the_rest_are_taken() {
    let leaf = Server::start(&["leaf", "--pool", "chem"]);
    let update = |text: &'static str| proto::Change {
        kind: Some(change::Kind::Update(proto::Ad { attributes: text.split(';').map(Into::into).collect() })),
    };
    let changes = vec![
        update("MyType = \"Machine\"; Name = \"a\"; Cpus = ("),
        update("MyType = \"Machine\"; Name = \"b\"; Cpus = 2"),
    ];
    let mut client = proto::ingest_client::IngestClient::new(channel(&leaf).await);
    let mut replies = client.push(stream::iter([proto::PushRequest { changes }])).await.unwrap().into_inner();
    let reply = replies.message().await.unwrap().unwrap();
    assert_eq!((reply.updated, reply.rejections[0].index, &*reply.rejections[0].reason), (1, 0, "malformed"));
    leaf.live_with_cpus("chem", 2);
}

#[tokio::test]
async fn a_senseless_summary_is_refused_and_harms_no_other_pool() {
    let top = Server::top(&[]);
    let _leaf = top.leaf("chem", &["--file", &capture("pslots-25")]);
    let summary = proto::Summary {
        label_names: ["arch", "os", "pool"].map(String::from).into(),
        edition: 1,
        ..Default::default()
    };
    let report = proto::Report { pool: "odd".into(), summary: Some(summary), ..Default::default() };
    let requests = stream::iter([proto::AttachRequest {
        kind: Some(attach_request::Kind::Report(report)),
        parent_clock_ms: None,
    }]);
    let replies = proto::federation_client::FederationClient::new(channel(&top).await).attach(requests).await.unwrap();
    let codes: Vec<_> =
        replies.into_inner().filter_map(async |reply| reply.err().map(|status| status.code())).collect().await;
    assert_eq!(codes, [Code::InvalidArgument]);
    top.live_with_cpus("chem", 60);
    assert_eq!(top.json(&["pools"])["pools"].as_array().unwrap().len(), 1);
}
