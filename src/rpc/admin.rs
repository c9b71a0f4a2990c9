//! The service by which an operator changes what a supercollector keeps.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use tokio::sync::mpsc;
use tokio::task::block_in_place;
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Request, Response, Status};

use super::proto::{
    AmendRequest, AmendResponse, BackupRequest, BackupResponse, ForgetPoolRequest, ForgetPoolResponse,
    ForgetUserRequest, ForgetUserResponse, ImportHistoryRequest, ImportHistoryResponse, ImportJobsRequest,
    ImportJobsResponse, admin_server,
};
use super::who;
use crate::federation::Forgetting;
use crate::federation::children::Children;
use crate::model::summary::{Summary, facet, holder_name};
use crate::query::{Amendment, Backup, CorrectionRequest, Desk, Imported, PeriodQuestion, QueryError, check_pool_name};

/// A backup whose reader takes nothing for this long is given up, since the file's log grows meanwhile.
const BACKUP_STALL: Duration = Duration::from_secs(60);

pub struct AdminService {
    pub children: Arc<Children>,
    pub desk: Desk,
}

#[tonic::async_trait]
impl admin_server::Admin for AdminService {
    type BackupStream = BoxStream<'static, Result<BackupResponse, Status>>;

    async fn forget_pool(&self, request: Request<ForgetPoolRequest>) -> Result<Response<ForgetPoolResponse>, Status> {
        let (by, pool) = (who(&request), request.into_inner().pool);
        let outcome = self.children.change(|table| table.forget(&pool, Instant::now()));
        match outcome {
            Forgetting::Forgotten { expected } => {
                tracing::info!(by, pool, "forgot a pool");
                Ok(Response::new(ForgetPoolResponse { expected }))
            }
            Forgetting::Unknown => Err(QueryError::UnknownPool(pool).into()),
            Forgetting::StillReporting => {
                Err(Status::failed_precondition(format!("pool {pool:?} still reports; stop its leaf first")))
            }
        }
    }

    async fn forget_user(&self, request: Request<ForgetUserRequest>) -> Result<Response<ForgetUserResponse>, Status> {
        let (_hold, by) = (super::hold(&request), who(&request));
        let (user, archive) = (holder_name(&request.into_inner().user).to_owned(), self.desk.archive()?);
        // What is still in the journals would bring the name back.
        tokio::join!(archive.catch_up(&PeriodQuestion::default()), archive.catch_up_on_jobs());
        let views = self.desk.views();
        let is_there = |summary: &Summary| summary.usage_rows().any(|(tags, _)| tags.get(facet::USER) == Some(&user));
        let pools =
            views.iter().filter(|pool| !pool.status.has_fresh_slots || pool.summary.as_deref().is_some_and(is_there));
        let may_return_from = pools.map(|pool| pool.status.name.clone()).collect();
        let found = archive.amend(Amendment::ForgetUser(user))? > 0;
        tracing::info!(by, found, "was asked to forget a user");
        Ok(Response::new(ForgetUserResponse { found, may_return_from }))
    }

    async fn import_history(
        &self,
        request: Request<ImportHistoryRequest>,
    ) -> Result<Response<ImportHistoryResponse>, Status> {
        let (_hold, by, pool) = (super::hold(&request), who(&request), request.get_ref().pool.clone());
        let amendment = request.into_inner().try_into().map_err(Status::invalid_argument)?;
        let seconds = self.desk.archive()?.amend(amendment)?;
        if seconds > 0 {
            tracing::info!(by, pool, seconds, "imported history");
        }
        Ok(Response::new(ImportHistoryResponse { seconds }))
    }

    async fn import_jobs(&self, request: Request<ImportJobsRequest>) -> Result<Response<ImportJobsResponse>, Status> {
        let (_hold, by) = (super::hold(&request), who(&request));
        let ImportJobsRequest { pool, batches } = request.into_inner();
        let pool = check_pool_name(&pool).map_err(Status::invalid_argument)?;
        let batches: Result<_, String> = block_in_place(|| batches.into_iter().map(TryInto::try_into).collect());
        let Imported { added, known, out_of_reach } =
            self.desk.archive()?.import_jobs(&pool, batches.map_err(Status::invalid_argument)?)?;
        if added > 0 {
            tracing::info!(by, pool, jobs = added, "imported finished jobs");
        }
        Ok(Response::new(ImportJobsResponse { added, known, out_of_reach }))
    }

    async fn amend(&self, request: Request<AmendRequest>) -> Result<Response<AmendResponse>, Status> {
        let (_hold, source) = (super::hold(&request), who(&request));
        let AmendRequest { kind, confirmed } = request.into_inner();
        let correction = kind.ok_or("this version knows no such amendment".to_owned()).and_then(TryInto::try_into);
        let request = CorrectionRequest {
            correction: correction.map_err(Status::invalid_argument)?,
            source,
            is_confirmed: confirmed,
        };
        let archive = self.desk.archive()?;
        tokio::join!(archive.catch_up(&PeriodQuestion::default()), archive.catch_up_on_jobs());
        let description = archive.correct(&request)?;
        if confirmed {
            tracing::info!(by = request.source, what = description, "amended the history");
        }
        Ok(Response::new(AmendResponse { description }))
    }

    async fn backup(&self, request: Request<BackupRequest>) -> Result<Response<Self::BackupStream>, Status> {
        let archive = self.desk.archive()?;
        tokio::join!(archive.catch_up(&PeriodQuestion::default()), archive.catch_up_on_jobs());
        let Backup { length, mut parts } = archive.backup()?;
        tracing::info!(to = who(&request), bytes = length, "sending a backup");
        let (sender, responses) = mpsc::channel(2);
        tokio::spawn(async move {
            while let Some(part) = block_in_place(|| parts.next()) {
                let response = part.map(|data| BackupResponse { length, data: data.into() }).map_err(Status::from);
                let is_last = response.is_err();
                if sender.send_timeout(response, BACKUP_STALL).await.is_err() || is_last {
                    break;
                }
            }
            // The next backup may begin as soon as this one's stream has ended.
            drop(parts);
        });
        Ok(Response::new(super::holding(super::hold(&request), ReceiverStream::new(responses)).boxed()))
    }
}
