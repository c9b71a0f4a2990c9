//! The client of a leaf or a supercollector.

use std::time::Duration;

use prost::Message;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::transport::Channel;
use tonic::{Code, Response, Status, Streaming};

use super::proto::admin_client::AdminClient;
use super::proto::ingest_client::IngestClient;
use super::proto::query_client::QueryClient;
use super::{connect, proto, root_cause};
use crate::classad::AdText;
use crate::leaf::store::AdKey;
use crate::model::finished::Batch;
use crate::net::ServerAddress;
use crate::net::trust::Credentials;
use crate::query::{Correction, Imported, Past};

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
    #[error("{0} is of version 0.1; upgrade it")]
    TooOld(ServerAddress),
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

    /// Returns the pools from which the name may come back, or None if no hours were kept under it.
    pub(crate) async fn forget_user(&self, user: &str) -> Result<Option<Vec<String>>, ClientError> {
        let request = proto::ForgetUserRequest { user: user.to_owned() };
        let answer = self.call(SUPERCOLLECTOR, AdminClient::new(self.channel.clone()).forget_user(request)).await?;
        Ok(answer.found.then_some(answer.may_return_from))
    }

    /// Returns how many seconds of it were new.
    pub(crate) async fn import(&self, pool: &str, past: &[Past]) -> Result<u64, ClientError> {
        let request = proto::ImportHistoryRequest::new(pool, past);
        Ok(self.call(SUPERCOLLECTOR, AdminClient::new(self.channel.clone()).import_history(request)).await?.seconds)
    }

    pub(crate) async fn import_jobs(&self, pool: &str, batches: &[Batch]) -> Result<Imported, ClientError> {
        let request = proto::ImportJobsRequest { pool: pool.into(), batches: batches.iter().map(Into::into).collect() };
        let proto::ImportJobsResponse { added, known, out_of_reach } =
            self.call(RECENT_SUPERCOLLECTOR, AdminClient::new(self.channel.clone()).import_jobs(request)).await?;
        Ok(Imported { added, known, out_of_reach })
    }

    /// Returns what it does or, if it is not `confirmed`, would do.
    pub(crate) async fn amend(&self, correction: Correction, confirmed: bool) -> Result<String, ClientError> {
        let request = proto::AmendRequest { kind: Some(correction.into()), confirmed };
        Ok(self.call(RECENT_SUPERCOLLECTOR, AdminClient::new(self.channel.clone()).amend(request)).await?.description)
    }

    /// Hands over each part of the file as it arrives, with the length of the whole.
    pub(crate) async fn backup(&self, mut take: impl FnMut(&[u8], u64) -> anyhow::Result<()>) -> anyhow::Result<()> {
        let mut admin = AdminClient::new(self.channel.clone());
        let mut parts = self.call(RECENT_SUPERCOLLECTOR, admin.backup(proto::BackupRequest {})).await?;
        let (mut received, mut whole) = (0, None);
        while let Some(part) = self.wait(RECENT_SUPERCOLLECTOR, parts.message()).await? {
            take(&part.data, part.length)?;
            (received, whole) = (received + part.data.len() as u64, Some(part.length));
        }
        anyhow::ensure!(whole == Some(received), "the backup broke off after {received} bytes; try again");
        Ok(())
    }

    /// Returns whether the pool is expected, and so will be back after a restart.
    pub async fn forget(&self, pool: &str) -> Result<bool, ClientError> {
        let request = proto::ForgetPoolRequest { pool: pool.to_owned() };
        Ok(self.call(SUPERCOLLECTOR, AdminClient::new(self.channel.clone()).forget_pool(request)).await?.expected)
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

    /// A server of edition 0 would pass over parts of a question in silence.
    pub(super) fn check_edition(&self, edition: u32) -> Result<(), ClientError> {
        if edition == 0 { Err(ClientError::TooOld(self.server.clone())) } else { Ok(()) }
    }

    /// For an answer that shows that the server has passed over a part of the question.
    pub(super) fn too_old(&self) -> ClientError {
        ClientError::Refused(format!("{} is too old for this, which takes {RECENT_SUPERCOLLECTOR}", self.server))
    }

    pub(super) fn query(&self) -> QueryClient<Channel> {
        QueryClient::new(self.channel.clone()).max_decoding_message_size(MAX_ANSWER_BYTES)
    }

    pub(super) async fn call<T>(
        &self,
        role: &'static str,
        call: impl Future<Output = Result<Response<T>, Status>>,
    ) -> Result<T, ClientError> {
        self.wait(role, call).await.map(Response::into_inner)
    }

    pub(super) async fn wait<T>(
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

pub(super) const ANY_ROLE: &str = "a supercollector or a leaf";
const LEAF: &str = "a leaf";
pub(super) const SUPERCOLLECTOR: &str = "a supercollector";
const RECENT_SUPERCOLLECTOR: &str = "a supercollector of version 0.3 or later";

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
