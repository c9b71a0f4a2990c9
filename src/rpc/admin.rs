//! The service by which an operator changes what a supercollector keeps.

use std::sync::Arc;
use std::time::Instant;

use tonic::{Request, Response, Status};

use super::proto::{
    ForgetPoolRequest, ForgetPoolResponse, ForgetUserRequest, ForgetUserResponse, ImportHistoryRequest,
    ImportHistoryResponse, admin_server,
};
use crate::children::Children;
use crate::federation::Forgetting;
use crate::query::{Amendment, Desk, PeriodQuestion, QueryError};
use crate::summary::{Summary, facet};

pub struct AdminService {
    pub children: Arc<Children>,
    pub desk: Desk,
}

#[tonic::async_trait]
impl admin_server::Admin for AdminService {
    async fn forget_pool(&self, request: Request<ForgetPoolRequest>) -> Result<Response<ForgetPoolResponse>, Status> {
        let pool = request.into_inner().pool;
        let outcome = self.children.change(|table| table.forget(&pool, Instant::now()));
        match outcome {
            Forgetting::Forgotten { expected } => {
                tracing::info!(pool, "forgot a pool");
                Ok(Response::new(ForgetPoolResponse { expected }))
            }
            Forgetting::Unknown => Err(QueryError::UnknownPool(pool).into()),
            Forgetting::StillReporting => {
                Err(Status::failed_precondition(format!("pool {pool:?} still reports; stop its leaf first")))
            }
        }
    }

    async fn forget_user(&self, request: Request<ForgetUserRequest>) -> Result<Response<ForgetUserResponse>, Status> {
        let _hold = super::hold(&request);
        let (user, archive) = (request.into_inner().user, self.desk.archive()?);
        // What is still in the journals would bring the name back.
        archive.catch_up(&PeriodQuestion::default()).await;
        let views = self.desk.views();
        let is_there = |summary: &Summary| summary.usage_rows().any(|(tags, _)| tags.get(facet::USER) == Some(&user));
        let pools =
            views.iter().filter(|pool| !pool.status.has_fresh_slots || pool.summary.as_deref().is_some_and(is_there));
        let may_return_from = pools.map(|pool| pool.status.name.clone()).collect();
        let found = archive.amend(Amendment::ForgetUser(user))? > 0;
        tracing::info!(found, "was asked to forget a user");
        Ok(Response::new(ForgetUserResponse { found, may_return_from }))
    }

    async fn import_history(
        &self,
        request: Request<ImportHistoryRequest>,
    ) -> Result<Response<ImportHistoryResponse>, Status> {
        let _hold = super::hold(&request);
        let amendment = request.into_inner().try_into().map_err(Status::invalid_argument)?;
        Ok(Response::new(ImportHistoryResponse { seconds: self.desk.archive()?.amend(amendment)? }))
    }
}
