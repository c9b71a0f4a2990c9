//! The stream of a leaf or a relay to one parent.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::{StreamExt, stream};
use parking_lot::Mutex;
use prometheus::IntGauge;
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_stream::wrappers::ReceiverStream;
use tonic::transport::Channel;
use tonic::{Code, Request, Status, Streaming};

use super::convert::{all_into, cut, millis};
use super::proto::federation_client::FederationClient;
use super::proto::reply_request::Cause;
use super::proto::{self, AttachRequest, AttachResponse, Question, ReplyRequest, attach_request, attach_response};
use super::reconnection::SETTLED_AFTER;
use super::{
    HEARTBEAT_RANGE, MAX_STREAMS, QUESTION_HEADER, Recipient, Reconnection, connect_and_tell_route, root_cause,
};
use crate::base::throttle::Throttle;
use crate::federation::children::Asked;
use crate::federation::{News, Outflow};
use crate::net::ServerAddress;
use crate::net::trust::Credentials;
use crate::query::Failure;
use crate::query::inquiry::{Answer, Inquiry};

const WELCOME_TIMEOUT: Duration = Duration::from_secs(10);
/// A parent that misses three heartbeats is given up, but not sooner than this.
const SHORTEST_PATIENCE: Duration = Duration::from_secs(3);
/// A relay looks through its table at most this often.
const LONGEST_REST: Duration = Duration::from_millis(50);

pub trait Reporter: Send + Sync + 'static {
    /// What to say now, with all summaries. `revision` is that of the last news on this stream.
    fn news(&self, revision: u64) -> News;
    /// Fires when there is something to say that should not wait for a heartbeat.
    fn subscribe(&self) -> watch::Receiver<()>;
    fn reply(&self, question: Asked) -> Answer;
    /// Whether it speaks of a pool that not every account may read.
    fn is_closed(&self) -> bool;
    /// Hears how often the parent wants news.
    fn keep_pace(&self, _heartbeat: Duration) {}
}

pub struct Uplink {
    pub parent: ServerAddress,
    pub credentials: Credentials,
    pub reporter: Arc<dyn Reporter>,
    pub up: IntGauge,
}

/// What the two halves of one stream share.
struct Attachment {
    outflow: Mutex<Outflow>,
    /// None until the parent has spoken.
    heartbeat: watch::Sender<Option<Duration>>,
    recipient: Recipient,
}

impl Uplink {
    /// Reports until dropped, reconnecting for ever.
    pub async fn run(self) {
        let (mut reconnection, mut was_refused) = (Reconnection::default(), false);
        loop {
            let mut attached = None;
            let Err(status) = self.attach(&mut attached, was_refused).await;
            was_refused = attached.is_some_and(|since| since.elapsed() < SETTLED_AFTER);
            let cause = match status.code() {
                Code::Unimplemented => NOT_A_PARENT.into(),
                _ => root_cause(&status),
            };
            self.up.set(0);
            if reconnection.is_news(attached, &cause) {
                tracing::warn!(parent = %self.parent, cause, "cannot report to a parent; will keep trying");
            }
            reconnection.pause().await;
        }
    }

    /// Keeps one stream going, and returns why it ended.
    async fn attach(&self, attached: &mut Option<Instant>, was_refused: bool) -> Result<Infallible, Status> {
        let (requests, queued) = mpsc::channel(1);
        let opening = async {
            let (channel, route) = connect_and_tell_route(&self.parent, &self.credentials).await?;
            let mut client = FederationClient::new(channel);
            let responses = client.attach(ReceiverStream::new(queued)).await?.into_inner();
            Ok::<_, Status>((client, responses, Recipient::at(route).await))
        };
        let (client, responses, recipient) = timeout(WELCOME_TIMEOUT, opening).await.map_err(|_| silent())??;
        let attachment = Attachment {
            outflow: Mutex::new(Outflow::new(Instant::now())),
            heartbeat: watch::Sender::new(None),
            recipient,
        };
        tokio::select! {
            never = self.announce(&attachment, was_refused) => match never {},
            ended = self.listen(responses, client, &attachment, attached) => ended,
            // If the stream is broken, reading it says why.
            Some(refusal) = self.speak(requests, &attachment) => Err(refusal),
        }
    }

    /// A parent speaks before it has judged our first report, so after a refusal that proves nothing.
    async fn announce(&self, attachment: &Attachment, was_refused: bool) -> Infallible {
        drop(attachment.heartbeat.subscribe().wait_for(Option::is_some).await);
        if was_refused {
            sleep(SETTLED_AFTER).await;
        }
        tracing::info!(parent = %self.parent, "reporting to a parent");
        self.up.set(1);
        std::future::pending().await
    }

    async fn listen(
        &self,
        mut responses: Streaming<AttachResponse>,
        client: FederationClient<Channel>,
        attachment: &Attachment,
        attached: &mut Option<Instant>,
    ) -> Result<Infallible, Status> {
        let (mut patience, mut replies, refusal_log) = (WELCOME_TIMEOUT, JoinSet::new(), Throttle::default());
        loop {
            let response = timeout(patience, responses.message()).await.map_err(|_| silent())??;
            while replies.try_join_next().is_some() {}
            match response.ok_or_else(|| Status::unavailable("it closed the stream"))?.kind {
                Some(attach_response::Kind::Pace(pace)) => {
                    let heartbeat =
                        Duration::from_millis(pace.heartbeat_ms).clamp(HEARTBEAT_RANGE[0], HEARTBEAT_RANGE[1]);
                    patience = (3 * heartbeat).max(SHORTEST_PATIENCE);
                    attachment.outflow.lock().hear_clock(Duration::from_millis(pace.clock_ms), Instant::now());
                    attachment.heartbeat.send_if_modified(|known| known.replace(heartbeat) != Some(heartbeat));
                    self.reporter.keep_pace(heartbeat);
                    attached.get_or_insert_with(Instant::now);
                }
                Some(attach_response::Kind::Question(question)) if replies.len() < MAX_STREAMS as usize => {
                    attachment.recipient.check_may_read(self.reporter.is_closed())?;
                    replies.spawn(reply(client.clone(), question, self.reporter.clone()));
                }
                Some(attach_response::Kind::Refusal(proto::Refusal { pool, instance, cause })) => {
                    if refusal_log.allows() {
                        let (pool, cause) = (cut(pool.clone()), cut(cause));
                        tracing::warn!(parent = %self.parent, pool, cause, "a parent refuses a pool");
                    }
                    attachment.outflow.lock().hear_refusal(pool, instance);
                }
                Some(attach_response::Kind::Question(_)) | None => {}
            }
        }
    }

    /// News is gathered only when the connection can take some, so nothing queues behind a frozen parent.
    /// Returns None if the stream is broken.
    async fn speak(&self, requests: mpsc::Sender<AttachRequest>, attachment: &Attachment) -> Option<Status> {
        let (mut changes, mut heartbeats) = (self.reporter.subscribe(), attachment.heartbeat.subscribe());
        loop {
            let heartbeat = (*heartbeats.wait_for(Option::is_some).await.ok()?)?;
            drop(requests.reserve().await.ok()?);
            changes.mark_unchanged();
            let (stamp, news) = {
                let mut outflow = attachment.outflow.lock();
                let (stamp, mut news) = (outflow.stamp(Instant::now()), self.reporter.news(outflow.revision));
                outflow.shorten(&mut news);
                (stamp, news)
            };
            if let Err(refusal) = attachment.recipient.check_may_read(self.reporter.is_closed()) {
                return Some(refusal);
            }
            let reports = news.reports.into_iter().map(|report| attach_request::Kind::Report(report.into()));
            let metrics = news.metrics.into_iter().map(|(pool, instance, metrics)| {
                attach_request::Kind::Metrics(proto::AdMetrics::new(pool, instance, &metrics))
            });
            for kind in reports.chain(metrics).chain(news.expected.into_iter().map(attach_request::Kind::ExpectedPool))
            {
                requests.send(AttachRequest { kind: Some(kind), parent_clock_ms: Some(millis(stamp)) }).await.ok()?;
            }
            let rest = LONGEST_REST.min(heartbeat / 4);
            sleep(rest).await;
            tokio::select! {
                open = heartbeats.changed() => open.ok()?,
                open = changes.changed() => open.ok()?,
                () = sleep(heartbeat - rest) => {}
            }
        }
    }
}

const NOT_A_PARENT: &str = "it is not a supercollector; give --upstream the --listen address of `supercollector serve`";

fn silent() -> Status {
    Status::unavailable("it does not answer")
}

/// Works until the parent has all that it wants.
async fn reply(mut client: FederationClient<Channel>, question: Question, reporter: Arc<dyn Reporter>) {
    let Question { id, pool, inquiry, instance, relays } = question;
    let answer = match Inquiry::try_from(inquiry.unwrap_or_default()) {
        Ok(inquiry) => reporter.reply(Asked { pool, instance, inquiry, relays }),
        Err(error) => stream::iter([Err(error.into())]).boxed(),
    };
    let batches = answer.map(|batch| match batch {
        Ok(items) => ReplyRequest { items: all_into(items), ..ReplyRequest::default() },
        Err(failure) => {
            let cause = match failure {
                Failure::Busy => Cause::Busy,
                Failure::Withheld(_) => Cause::Withheld,
                Failure::Other(_) => Cause::Unspecified,
            };
            ReplyRequest { error: Some(failure.to_string()), cause: cause.into(), ..ReplyRequest::default() }
        }
    });
    let mut messages = batches.chain(stream::iter([ReplyRequest { done: true, ..ReplyRequest::default() }])).boxed();
    let (sender, queued) = mpsc::channel(1);
    let feed = async move {
        while let Some(message) = messages.next().await
            && sender.send(message).await.is_ok()
        {}
        drop(sender);
        std::future::pending().await
    };
    let mut request = Request::new(ReceiverStream::new(queued));
    request.metadata_mut().insert(QUESTION_HEADER, id.into());
    // The call's end drops the answer, which stops the scan.
    let outcome = tokio::select! {
        outcome = client.reply(request) => outcome,
        never = feed => never,
    };
    if let Err(status) = outcome {
        tracing::debug!(cause = root_cause(&status), "an answer broke off");
    }
}
