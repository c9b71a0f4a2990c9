//! Sends an answer's rows as they are made, though a caller gets one message.
//!
//! Messages of one type that follow each other read as one. So a method returns its answer without the rows, and those are
//! added to its bytes on their way out.

use std::ops::Range;
use std::sync::Arc;

use axum::body::Body;
use axum::response::Response;
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http_body::Frame;
use http_body_util::{BodyExt, BodyStream, StreamBody};
use prost::Message;
use tokio::task::block_in_place;
use tonic::Status;

const ROWS_IN_A_PART: usize = 256;
/// Where gRPC's prefix has the length of its message.
const LENGTH: Range<usize> = 1..5;

#[derive(Clone)]
struct Parts {
    rows: usize,
    measure: Arc<dyn Fn(Range<usize>) -> usize + Send + Sync>,
    encode: Arc<dyn Fn(Range<usize>) -> Vec<u8> + Send + Sync>,
}

/// `part` makes a message that has only some of the `rows`.
pub fn in_parts<M: Message>(
    without_rows: M,
    rows: usize,
    part: impl Fn(Range<usize>) -> M + Send + Sync + 'static,
) -> tonic::Response<M> {
    let mut response = tonic::Response::new(without_rows);
    let part = Arc::new(part);
    let same = part.clone();
    let measure = Arc::new(move |some| same(some).encoded_len());
    response.extensions_mut().insert(Parts { rows, measure, encode: Arc::new(move |some| part(some).encode_to_vec()) });
    response
}

fn ranges(rows: usize) -> impl Iterator<Item = Range<usize>> {
    (0..rows).step_by(ROWS_IN_A_PART).map(move |start| start..rows.min(start + ROWS_IN_A_PART))
}

pub async fn add_parts(mut response: Response) -> Response {
    let Some(parts) = response.extensions_mut().remove::<Parts>().filter(|parts| parts.rows > 0) else {
        return response;
    };
    let (head, mut body) = response.into_parts();
    let first = body.frame().await.and_then(|frame| frame.ok()?.into_data().ok());
    let Some(mut start) = first.map(Vec::from).filter(|start| start.len() >= LENGTH.end) else {
        return Status::internal("the answer could not be encoded").into_http();
    };
    let rest: usize = block_in_place(|| ranges(parts.rows).map(&*parts.measure).sum());
    let length = (start.len() - LENGTH.end + rest) as u32;
    start[LENGTH].copy_from_slice(&length.to_be_bytes());
    let encoded = ranges(parts.rows).map(move |some| (parts.encode)(some));
    let data = [start].into_iter().chain(encoded).map(|bytes| Ok(Frame::data(Bytes::from(bytes))));
    Response::from_parts(head, Body::new(StreamBody::new(stream::iter(data).chain(BodyStream::new(body)))))
}
