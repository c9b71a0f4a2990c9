//! HTCondor's messages, without a handshake.

use supercollector::cedar::codec::Writer;

pub fn raw(command: i64, lines: &[&str]) -> Vec<u8> {
    let mut writer = Writer::new(false);
    writer.int(command).ad(lines);
    [&[1], &(writer.bytes.len() as u32).to_be_bytes()[..], &writer.bytes].concat()
}
