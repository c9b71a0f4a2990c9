//! Updates over HTCondor's protocol.

use supercollector::cedar::codec::Writer;
use supercollector::cedar::login::Login;
use supercollector::cedar::stream::Stream;
use tokio::net::TcpStream;

const UPDATE: i64 = 0;
const PACKET_BYTES: usize = 4096;

pub async fn connect(address: &str, sealed: bool) -> Stream<TcpStream> {
    let mut stream = Stream::new(TcpStream::connect(address).await.unwrap());
    if sealed {
        Login::default().negotiate(&mut stream, 0, "localhost", 0).await.unwrap()
    } else {
        stream.settle(None).unwrap()
    }
    stream
}

/// `follows_handshake` is for the first messages of a sealed connection.
pub async fn write(stream: &mut Stream<TcpStream>, follows_handshake: bool, updates: &[Vec<u8>]) {
    let mut writer = stream.writer();
    for (index, update) in updates.iter().enumerate() {
        // The handshake has named the first command.
        let mut packets = update[if follows_handshake && index == 0 { 8 } else { 0 }..].chunks(PACKET_BYTES).peekable();
        while let Some(packet) = packets.next() {
            writer.bytes.extend_from_slice(packet);
            stream.flush(&mut writer, packets.peek().is_none()).await.unwrap();
        }
    }
}

/// Sends the slots of those machines.
pub async fn update(address: &str, machines: impl Iterator<Item = usize>, round: u64) {
    let mut stream = connect(address, false).await;
    for lines in machines.flat_map(|number| super::machine(number, round)) {
        let private: Vec<_> =
            lines.iter().filter(|line| line.starts_with("Name =") || line.starts_with("MyAddress =")).collect();
        let mut writer = Writer::new(false);
        writer.int(UPDATE).ad(&lines).ad(&private);
        write(&mut stream, false, &[writer.bytes]).await;
    }
}
