//! A leaf's stream to one parent.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::{Stream, StreamExt, stream};
use tokio::sync::{mpsc, watch};
use tokio_stream::wrappers::ReceiverStream;
use tonic::transport::Channel;
use tonic::{Code, Status};

use super::convert::all_into;
use super::proto::federation_client::FederationClient;
use super::proto::{AttachRequest, Question, ReplyRequest, attach_request, attach_response};
use super::{Reconnection, connect, root_cause};
use crate::federation::Report;
use crate::net::ServerAddress;
use crate::query::inquiry::{Answer, Inquiry};

const WELCOME_TIMEOUT: Duration = Duration::from_secs(10);
const HEARTBEAT_RANGE: [Duration; 2] = [Duration::from_millis(20), Duration::from_secs(600)];

pub trait Reporter: Send + Sync + 'static {
    /// The latest state, with its summary and a new sequence number.
    fn report(&self) -> Report;
    /// Fires when there is something to say that should not wait for a heartbeat.
    fn news(&self) -> watch::Receiver<()>;
    /// Answers a parent.
    fn reply(&self, inquiry: &Inquiry) -> Answer;
}

/// Reports to `parent` until dropped, reconnecting for ever.
pub async fn run(parent: ServerAddress, reporter: Arc<dyn Reporter>, up: prometheus::IntGauge) {
    let mut reconnection = Reconnection::default();
    loop {
        let mut attached = None;
        let on_welcome = || {
            tracing::info!(%parent, "reporting to a parent");
            up.set(1);
            attached = Some(Instant::now());
        };
        let cause = attach(&parent, &reporter, on_welcome).await;
        up.set(0);
        if reconnection.is_news(attached, &cause) {
            tracing::warn!(%parent, cause, "cannot report to a parent; will keep trying");
        }
        reconnection.pause().await;
    }
}

/// Keeps one stream going, and returns why it ended.
async fn attach(parent: &ServerAddress, reporter: &Arc<dyn Reporter>, mut on_welcome: impl FnMut()) -> String {
    let (set_heartbeat, heartbeat) = watch::channel(HEARTBEAT_RANGE[1]);
    let opening = async {
        let channel = connect(parent).await.map_err(|error| Status::unavailable(root_cause(&error)))?;
        let mut client = FederationClient::new(channel);
        client.attach(reports(reporter.clone(), heartbeat)).await.map(|responses| (client, responses.into_inner()))
    };
    let (client, mut responses) = match tokio::time::timeout(WELCOME_TIMEOUT, opening).await {
        Ok(Ok(opened)) => opened,
        Ok(Err(status)) if status.code() == Code::Unimplemented => {
            return "it is not a supercollector; give --upstream the --listen address of `supercollector serve`".into();
        }
        Ok(Err(status)) => return root_cause(&status),
        Err(_) => return "it does not answer".into(),
    };
    loop {
        match responses.message().await.map(|response| response.map(|response| response.kind)) {
            Ok(Some(Some(attach_response::Kind::Welcome(welcome)))) => {
                let [shortest, longest] = HEARTBEAT_RANGE;
                set_heartbeat.send_replace(Duration::from_millis(welcome.heartbeat_ms).clamp(shortest, longest));
                on_welcome();
            }
            Ok(Some(Some(attach_response::Kind::Question(question)))) => {
                tokio::spawn(reply(client.clone(), question, reporter.clone()));
            }
            Ok(Some(None)) => {}
            Ok(None) => return "it closed the stream".into(),
            Err(status) => return root_cause(&status),
        }
    }
}

/// Works until the parent has all that it wants.
async fn reply(mut client: FederationClient<Channel>, question: Question, reporter: Arc<dyn Reporter>) {
    let answer = match Inquiry::try_from(question.inquiry.unwrap_or_default()) {
        Ok(inquiry) => reporter.reply(&inquiry),
        Err(error) => stream::iter([Err(error)]).boxed(),
    };
    let batches = answer.map(|batch| match batch {
        Ok(items) => ReplyRequest { items: all_into(items), ..ReplyRequest::default() },
        Err(error) => ReplyRequest { error: Some(error), ..ReplyRequest::default() },
    });
    let [first, last] = [(question.id, false), (0, true)]
        .map(|(id, done)| stream::iter([ReplyRequest { id, done, ..ReplyRequest::default() }]));
    let mut messages = first.chain(batches).chain(last).boxed();
    let (sender, queued) = mpsc::channel(1);
    let feed = async move {
        while let Some(message) = messages.next().await
            && sender.send(message).await.is_ok()
        {}
        drop(sender);
        std::future::pending().await
    };
    // The call's end drops the answer, which stops the scan.
    let outcome = tokio::select! {
        outcome = client.reply(ReceiverStream::new(queued)) => outcome,
        never = feed => never,
    };
    if let Err(status) = outcome {
        tracing::debug!(cause = root_cause(&status), "an answer broke off");
    }
}

/// A report is made only when the connection can take one, so nothing queues behind a frozen parent.
fn reports(reporter: Arc<dyn Reporter>, heartbeat: watch::Receiver<Duration>) -> impl Stream<Item = AttachRequest> {
    let start = (reporter.news(), reporter, heartbeat, None);
    stream::unfold(start, |(mut news, reporter, mut heartbeat, sent_version)| async move {
        if sent_version.is_some() {
            wait_for_turn(&mut news, &mut heartbeat).await?;
        }
        let mut report = reporter.report();
        let version = Some(report.summary_version);
        report.summary.take_if(|_| version == sent_version);
        let request = AttachRequest { kind: Some(attach_request::Kind::Report(report.into())) };
        Some((request, (news, reporter, heartbeat, version)))
    })
}

/// None once the stream's other half is gone.
async fn wait_for_turn(news: &mut watch::Receiver<()>, heartbeat: &mut watch::Receiver<Duration>) -> Option<()> {
    loop {
        let pause = *heartbeat.borrow_and_update();
        tokio::select! {
            open = heartbeat.changed() => open.ok()?,
            open = news.changed() => return open.ok(),
            () = tokio::time::sleep(pause) => return Some(()),
        }
    }
}
