//! Past each limit comes a counted refusal, and other pools stay right.

use crate::support::overload::{LEAF_FLAGS, TOP_FLAGS, overload_leaf, overload_supercollector};
use crate::support::{Server, capture};

#[tokio::test]
async fn a_supercollector_refuses_what_is_absurd_or_too_much() {
    let top = Server::top(&TOP_FLAGS);
    let _leaf = top.leaf("chem", &["--file", &capture("pslots-25")]);
    top.live_with_cpus("chem", 60);
    overload_supercollector(&top, 0).await;
    assert_eq!(top.json(&["totals"])["total"]["cpus"], 60);
    assert_eq!(["summary", "message_size", "loop", "leaves"].map(|reason| top.refusals(reason)), [6.0, 2.0, 1.0, 1.0]);
    assert!(top.refusals("pools") > 0.0);
}

#[tokio::test]
async fn a_leaf_refuses_what_is_too_much_and_goes_on() {
    let leaf = Server::start(&[&["leaf", "--pool", "chem"][..], &LEAF_FLAGS].concat());
    overload_leaf(&leaf, 0).await;
    assert_eq!(["message_size", "questions", "calls"].map(|reason| leaf.refusals(reason)), [1.0; 3]);
    assert_eq!(leaf.metric("supercollector_ads_rejected_total{reason=\"too_large\"}"), Some(2.0));
    leaf.ask(&["advertise", &capture("pslots-25")]).success();
    let pool = leaf.pool_when("chem", |pool| pool["total"]["cpus"] == 60);
    assert_eq!([&pool["state"], &pool["error"]], ["stale", "grpc: the leaf has no room for some of its ads"]);
}
