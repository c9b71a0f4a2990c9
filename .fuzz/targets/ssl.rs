//! A collector's side of the SSL method: a real one, whose messages the fuzzer's bytes damage, replace or end.

#![no_main]

use std::io::Write;
use std::sync::{Arc, LazyLock};

use rustls::pki_types::PrivateKeyDer;
use rustls::{ServerConfig, ServerConnection};
use supercollector::cedar::stream::{Socket, Stream};
use supercollector::cedar::{Fault, ssl};
use supercollector::net::trust::{PoolTls, PoolTlsFiles};
use tokio::runtime::{Builder, Runtime};

const RECEIVING: i64 = 2;
const HOLDING: i64 = 4;

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Builder::new_current_thread().enable_time().build().unwrap());

/// The collector speaks TLS 1.2 or 1.3.
static SIDES: LazyLock<(PoolTls, [Arc<ServerConfig>; 2])> = LazyLock::new(|| {
    let (own, file) =
        (rcgen::generate_simple_self_signed(["cm".into()]).unwrap(), tempfile::NamedTempFile::new().unwrap());
    std::fs::write(&file, own.cert.pem()).unwrap();
    let servers = [&rustls::version::TLS12, &rustls::version::TLS13].map(|version| {
        let key = PrivateKeyDer::try_from(own.signing_key.serialize_der()).unwrap();
        let builder = ServerConfig::builder_with_provider(Arc::new(rustls::crypto::aws_lc_rs::default_provider()));
        let builder = builder.with_protocol_versions(&[version]).unwrap().with_no_client_auth();
        Arc::new(builder.with_single_cert(vec![own.cert.der().clone()], key).unwrap())
    });
    (PoolTls::load(&PoolTlsFiles { authorities: file.path().into(), own: None }).unwrap(), servers)
});

/// Each edit is four bytes: a round, a place in its records, and what to do there.
async fn play(mut stream: Stream<impl Socket>, config: Arc<ServerConfig>, edits: &[u8]) -> Result<(), Fault> {
    let mut session = ServerConnection::new(config).unwrap();
    stream.send(|writer| writer.int(0)).await?;
    stream.read(8).await?;
    let (mut theirs, mut ours, mut has_sent_key) = (RECEIVING, RECEIVING, false);
    for round in 0..8 {
        if [theirs, ours] != [HOLDING; 2] || has_sent_key {
            let mut message = stream.read(1 << 20).await?;
            theirs = message.int()?;
            session.read_tls(&mut message.blob()?)?;
            session.process_new_packets().map_err(|_| Fault::Short)?;
        }
        if [theirs, ours] == [HOLDING; 2] {
            has_sent_key = session.writer().write_all(&[7; 256]).is_ok();
        }
        ours = if session.is_handshaking() { RECEIVING } else { HOLDING };
        let (mut status, mut records) = (ours, Vec::new());
        while session.wants_write() {
            session.write_tls(&mut records)?;
        }
        for &[kind, high, low, byte] in edits.as_chunks::<4>().0.iter().filter(|[kind, ..]| kind % 8 == round) {
            let at = usize::from(u16::from_be_bytes([high, low])) % records.len().max(1);
            match kind / 8 % 5 {
                0 => status = i64::from(byte as i8),
                1 => records.truncate(at),
                2 => records.insert(at, byte),
                3 => records = edits.to_vec(),
                _ => records.iter_mut().skip(at).take(1).for_each(|own| *own ^= byte),
            }
        }
        stream.send(|writer| writer.int(status).blob(&records)).await?;
    }
    Ok(())
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (tls, servers) = &*SIDES;
    let (near, far) = tokio::io::duplex(1 << 20);
    RUNTIME.block_on(async {
        let _ = ssl::authenticate(&mut Stream::new(tokio::io::join(bytes, tokio::io::sink())), tls, "cm", None).await;
        let client = async { ssl::authenticate(&mut Stream::new(near), tls, "cm", Some("token")).await };
        // Damage may leave both sides waiting, which a leaf ends by its timeout.
        let stuck = async {
            for _ in 0..64 {
                tokio::task::yield_now().await;
            }
        };
        let both = async { tokio::join!(client, play(Stream::new(far), servers[bytes.len() % 2].clone(), bytes)).0 };
        let is_in = tokio::select! {
            biased;
            outcome = both => outcome.is_ok(),
            () = stuck => false,
        };
        assert!(is_in || bytes.len() >= 4, "a handshake without damage has failed");
    });
});
