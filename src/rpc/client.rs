//! The client of a leaf or a supercollector.

use std::time::Duration;

use jiff::tz::TimeZone;
use prost::Message;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::transport::Channel;
use tonic::{Code, Response, Status, Streaming};

use super::convert::{all_into, millis};
use super::proto::admin_client::AdminClient;
use super::proto::ingest_client::IngestClient;
use super::proto::query_client::QueryClient;
use super::{connect, proto, root_cause};
use crate::classad::AdText;
use crate::net::ServerAddress;
use crate::query::inquiry::{AdsInquiry, FitInquiry};
use crate::query::{
    ChangeList, ChangesQuestion, CheckReport, Correction, Fitting, HistoryQuestion, ListedAd, ListingPart, Past,
    PoolEntry, PoolsQuestion, Reach, Row, Series, Statement, StatementQuestion, Step, Totals, TotalsQuestion,
    zone_named,
};
use crate::store::AdKey;
use crate::trust::Credentials;

const MAX_ANSWER_BYTES: usize = 64 << 20;
/// A batch is sent once it is this large, which leaves room for one more ad of the largest size.
const BATCH_BYTES: usize = 512 << 10;

#[derive(Debug, thiserror::Error)]
pub enum ClientError {
    #[error(
        "cannot reach {server}: {cause}; check that it is running and that --server is its gRPC address. \
         If it has a certificate, give yours in --tls-cert"
    )]
    Unreachable { server: ServerAddress, cause: String },
    #[error("{server} is not the gRPC address of {wanted}; point --server at its --listen address")]
    WrongRole { server: ServerAddress, wanted: &'static str },
    #[error("{0}")]
    BadQuestion(String),
    #[error("{0}")]
    Refused(String),
}

#[derive(Clone)]
pub struct Client {
    server: ServerAddress,
    channel: Channel,
    patience: Duration,
}

impl Client {
    /// `patience` is how long to wait for each reply.
    pub async fn connect(
        server: &ServerAddress,
        credentials: &Credentials,
        patience: Duration,
    ) -> Result<Self, ClientError> {
        let unreachable = |error| ClientError::Unreachable { server: server.clone(), cause: root_cause(&error) };
        Ok(Self { server: server.clone(), channel: connect(server, credentials).await.map_err(unreachable)?, patience })
    }

    /// For calls that it does not make itself. On Windows, the server knows the account only of such a connection.
    pub fn channel(&self) -> Channel {
        self.channel.clone()
    }

    pub(crate) async fn totals(&self, question: &TotalsQuestion) -> Result<Totals, ClientError> {
        let TotalsQuestion { by, constraint, types, reach, .. } = question.clone();
        let (sums, pools, deadline_ms) = (question.expressions(), reach.pools, reach.deadline.map(millis));
        let request = proto::GetTotalsRequest { by, constraint, pools, deadline_ms, sums, types };
        let answer = self.call(ANY_ROLE, self.query().get_totals(request)).await?;
        self.check_edition(answer.edition, question.has_sums(), NEW_SERVER)?;
        let row = |row: proto::get_totals_response::Row| Row {
            by: row.by,
            measures: row.measures.into(),
            sums: row.sums.map(Into::into),
        };
        Ok(Totals {
            by: question.by.clone(),
            total: answer.total.into(),
            sums: answer.sums.map(Into::into),
            rows: answer.rows.into_iter().map(row).collect(),
            pools: all_into(answer.pools),
        })
    }

    pub(crate) async fn pools(
        &self,
        PoolsQuestion { rank, group }: PoolsQuestion,
    ) -> Result<Vec<PoolEntry>, ClientError> {
        let answer = self.call(ANY_ROLE, self.query().list_pools(proto::ListPoolsRequest { rank, group })).await?;
        let entry = |entry: proto::list_pools_response::Entry| PoolEntry {
            status: entry.pool.unwrap_or_default().into(),
            measures: entry.measures.into(),
            rank: entry.rank,
        };
        Ok(answer.entries.into_iter().map(entry).collect())
    }

    /// Hands over each part as it arrives, the pools last.
    pub(crate) async fn ads(
        &self,
        inquiry: AdsInquiry,
        reach: Reach,
        mut take: impl FnMut(ListingPart) -> std::io::Result<()>,
    ) -> anyhow::Result<()> {
        let request = proto::ListAdsRequest {
            inquiry: Some(inquiry.into()),
            pools: reach.pools,
            deadline_ms: reach.deadline.map(millis),
        };
        let mut messages = self.call(ANY_ROLE, self.query().list_ads(request)).await?;
        let ad = |entry: proto::list_ads_response::Entry| ListedAd {
            pool: entry.pool,
            parts: entry.ad.unwrap_or_default().parts,
        };
        loop {
            let next = async { messages.message().await?.ok_or_else(|| Status::unavailable("the listing broke off")) };
            let message = self.wait(ANY_ROLE, next).await?;
            take(ListingPart::Ads(message.ads.into_iter().map(ad).collect()))?;
            if let Some(end) = message.end {
                return Ok(take(ListingPart::Pools(all_into(end.pools)))?);
            }
        }
    }

    pub(crate) async fn check(
        &self,
        rules: Vec<String>,
        types: Vec<String>,
        reach: Reach,
    ) -> Result<CheckReport, ClientError> {
        let is_new = !types.is_empty();
        let request = proto::CheckRequest { rules, types, pools: reach.pools, deadline_ms: reach.deadline.map(millis) };
        let proto::CheckResponse { findings, undefined, omitted, pools, edition, .. } =
            self.call(ANY_ROLE, self.query().check(request)).await?;
        self.check_edition(edition, is_new, NEW_SERVER)?;
        Ok(CheckReport {
            findings: all_into(findings),
            undefined: all_into(undefined),
            omitted,
            pools: all_into(pools),
        })
    }

    pub(crate) async fn fit(&self, inquiry: FitInquiry, reach: Reach) -> Result<Fitting, ClientError> {
        let (by_machine, deadline_ms) = (inquiry.by_machine, reach.deadline.map(millis));
        let request = proto::GetFitRequest { inquiry: Some(inquiry.into()), pools: reach.pools, deadline_ms };
        Ok(self.call(NEW_SERVER, self.query().get_fit(request)).await?.into_fitting(by_machine))
    }

    pub(crate) async fn history(&self, question: HistoryQuestion) -> Result<Series, ClientError> {
        let (asked_zone, by) = (zone_of(question.period.time_zone.as_deref(), TimeZone::UTC)?, question.by.clone());
        let step = question.period.step.as_deref().and_then(|step| step.parse().ok());
        let is_new =
            !by.is_empty() || question.period.time_zone.is_some() || matches!(step, Some(Step::Week | Step::Months(_)));
        let answer = self.call(ANY_ROLE, self.query().get_history(proto::GetHistoryRequest::from(question))).await?;
        self.check_edition(answer.edition, is_new, NEW_SUPERCOLLECTOR)?;
        let zone = zone_of(answer.time_zone.as_deref(), asked_zone)?;
        Ok(answer.into_series(by, zone))
    }

    pub(crate) async fn statement(&self, question: StatementQuestion) -> Result<Statement, ClientError> {
        let asked_zone = zone_of(question.period.time_zone.as_deref(), TimeZone::UTC)?;
        let answer = self
            .call(NEW_SUPERCOLLECTOR, self.query().get_report(proto::GetReportRequest::from(question.clone())))
            .await?;
        let zone = zone_of(answer.time_zone.as_deref(), asked_zone)?;
        Ok(answer.into_statement(question, zone))
    }

    pub(crate) async fn changes(&self, question: ChangesQuestion) -> Result<ChangeList, ClientError> {
        let asked_zone = zone_of(question.period.time_zone.as_deref(), TimeZone::UTC)?;
        let answer =
            self.call(NEW_SUPERCOLLECTOR, self.query().list_changes(proto::ListChangesRequest::from(question))).await?;
        let zone = zone_of(answer.time_zone.as_deref(), asked_zone)?;
        Ok(answer.into_list(zone))
    }

    /// Returns the pools from which the name may come back, or None if no hours were kept under it.
    pub(crate) async fn forget_user(&self, user: &str) -> Result<Option<Vec<String>>, ClientError> {
        let request = proto::ForgetUserRequest { user: user.to_owned() };
        let answer = self.call(NEW_SUPERCOLLECTOR, AdminClient::new(self.channel.clone()).forget_user(request)).await?;
        Ok(answer.found.then_some(answer.may_return_from))
    }

    /// Returns how many seconds of it were new.
    pub(crate) async fn import(&self, pool: &str, past: &[Past]) -> Result<u64, ClientError> {
        let request = proto::ImportHistoryRequest::new(pool, past);
        Ok(self.call(NEW_SUPERCOLLECTOR, AdminClient::new(self.channel.clone()).import_history(request)).await?.seconds)
    }

    /// Returns what it does or, if it is not `confirmed`, would do.
    pub(crate) async fn amend(&self, correction: Correction, confirmed: bool) -> Result<String, ClientError> {
        let request = proto::AmendRequest { kind: Some(correction.into()), confirmed };
        Ok(self.call(AMENDING_SUPERCOLLECTOR, AdminClient::new(self.channel.clone()).amend(request)).await?.description)
    }

    /// Hands over each part of the file as it arrives, with the length of the whole.
    pub(crate) async fn backup(&self, mut take: impl FnMut(&[u8], u64) -> anyhow::Result<()>) -> anyhow::Result<()> {
        let mut admin = AdminClient::new(self.channel.clone());
        let mut parts = self.call(AMENDING_SUPERCOLLECTOR, admin.backup(proto::BackupRequest {})).await?;
        let (mut received, mut whole) = (0, None);
        while let Some(part) = self.wait(AMENDING_SUPERCOLLECTOR, parts.message()).await? {
            take(&part.data, part.length)?;
            (received, whole) = (received + part.data.len() as u64, Some(part.length));
        }
        anyhow::ensure!(whole == Some(received), "the backup broke off after {received} bytes; try again");
        Ok(())
    }

    /// Returns whether the pool is expected, and so will be back after a restart.
    pub async fn forget(&self, pool: &str) -> Result<bool, ClientError> {
        let request = proto::ForgetPoolRequest { pool: pool.to_owned() };
        Ok(self.call("a supercollector", AdminClient::new(self.channel.clone()).forget_pool(request)).await?.expected)
    }

    pub async fn pusher(&self) -> Result<Pusher, ClientError> {
        let (requests, queued) = mpsc::channel(1);
        let responses =
            self.call(LEAF, IngestClient::new(self.channel.clone()).push(ReceiverStream::new(queued))).await?;
        Ok(Pusher {
            client: self.clone(),
            requests,
            responses,
            batch: Vec::new(),
            batch_bytes: 0,
            receipt: Receipt::default(),
        })
    }

    /// Version 0.1 passes over the parts of a question that are new to it, and answers the rest.
    fn check_edition(&self, edition: u32, is_new: bool, wanted: &'static str) -> Result<(), ClientError> {
        let too_old = || ClientError::WrongRole { server: self.server.clone(), wanted };
        if is_new && edition == 0 { Err(too_old()) } else { Ok(()) }
    }

    fn query(&self) -> QueryClient<Channel> {
        QueryClient::new(self.channel.clone()).max_decoding_message_size(MAX_ANSWER_BYTES)
    }

    async fn call<T>(
        &self,
        role: &'static str,
        call: impl Future<Output = Result<Response<T>, Status>>,
    ) -> Result<T, ClientError> {
        self.wait(role, call).await.map(Response::into_inner)
    }

    async fn wait<T>(
        &self,
        role: &'static str,
        reply: impl Future<Output = Result<T, Status>>,
    ) -> Result<T, ClientError> {
        let silent = |_| Err(Status::unavailable(format!("no answer in {:?} (--timeout)", self.patience)));
        tokio::time::timeout(self.patience, reply).await.unwrap_or_else(silent).map_err(|status| {
            let server = self.server.clone();
            match status.code() {
                Code::InvalidArgument | Code::OutOfRange => ClientError::BadQuestion(status.message().into()),
                Code::Unimplemented => ClientError::WrongRole { server, wanted: role },
                Code::Unavailable | Code::Unknown | Code::Internal | Code::Cancelled => {
                    ClientError::Unreachable { server, cause: root_cause(&status) }
                }
                _ => ClientError::Refused(status.message().into()),
            }
        })
    }
}

const ANY_ROLE: &str = "a supercollector or a leaf";
const NEW_SERVER: &str = "a supercollector or a leaf of version 0.2 or later";
const LEAF: &str = "a leaf";
const NEW_SUPERCOLLECTOR: &str = "a supercollector of version 0.2 or later";
const AMENDING_SUPERCOLLECTOR: &str = "a supercollector of version 0.3 or later";

fn zone_of(name: Option<&str>, otherwise: TimeZone) -> Result<TimeZone, ClientError> {
    name.map_or(Ok(otherwise), zone_named).map_err(|error| ClientError::BadQuestion(error.to_string()))
}

/// What the leaf made of the changes sent so far.
#[derive(Debug, Default)]
pub struct Receipt {
    pub updated: u64,
    pub invalidated: u64,
    pub rejected: u64,
    pub first_rejection: Option<String>,
    /// A listing with more cannot fit.
    pub most_ads: Option<u64>,
}

/// Sends changes to a leaf in batches, over one stream.
pub struct Pusher {
    client: Client,
    requests: mpsc::Sender<proto::PushRequest>,
    responses: Streaming<proto::PushResponse>,
    batch: Vec<proto::Change>,
    batch_bytes: usize,
    receipt: Receipt,
}

impl Pusher {
    pub async fn update(&mut self, ad: &AdText) -> Result<(), ClientError> {
        self.add(proto::change::Kind::Update(ad.into())).await
    }

    pub async fn invalidate(&mut self, key: &AdKey) -> Result<(), ClientError> {
        self.add(proto::change::Kind::Invalidate(key.into())).await
    }

    /// Of the batches that have been answered.
    pub fn receipt(&self) -> &Receipt {
        &self.receipt
    }

    /// Returns once all changes so far have taken effect.
    pub async fn flush(&mut self) -> Result<&Receipt, ClientError> {
        let request = proto::PushRequest { changes: std::mem::take(&mut self.batch) };
        self.batch_bytes = 0;
        // The leaf may have closed a quiet stream to make room. Sending a change twice is harmless.
        let response = match self.exchange(request.clone()).await {
            Err(ClientError::Unreachable { .. }) => {
                let reopened = self.client.pusher().await?;
                (self.requests, self.responses) = (reopened.requests, reopened.responses);
                self.exchange(request).await?
            }
            outcome => outcome?,
        };
        let receipt = &mut self.receipt;
        receipt.updated += u64::from(response.updated);
        receipt.invalidated += u64::from(response.invalidated);
        receipt.rejected += u64::from(response.rejected);
        receipt.most_ads = response.most_ads;
        let rejection = response.rejections.into_iter().next().map(|rejection| rejection.message);
        receipt.first_rejection = receipt.first_rejection.take().or(rejection);
        Ok(receipt)
    }

    async fn exchange(&mut self, request: proto::PushRequest) -> Result<proto::PushResponse, ClientError> {
        let exchange = async {
            // If the stream is broken, reading it says why.
            let _ = self.requests.send(request).await;
            self.responses.message().await?.ok_or_else(|| Status::unavailable("it is shutting down"))
        };
        self.client.wait(LEAF, exchange).await
    }

    async fn add(&mut self, kind: proto::change::Kind) -> Result<(), ClientError> {
        let change = proto::Change { kind: Some(kind) };
        self.batch_bytes += change.encoded_len();
        self.batch.push(change);
        if self.batch_bytes >= BATCH_BYTES {
            self.flush().await?;
        }
        Ok(())
    }
}
