//! Length-prefixed messages on the connections that are not timely's own.

use std::io::{self, ErrorKind, Read, Write};

use serde::Serialize;
use serde::de::DeserializeOwned;

const PREFIX: usize = size_of::<u64>();
/// A length is believed this far. Beyond it, memory follows the bytes that really arrive.
const RESERVE: u64 = 16 << 20;

pub(super) fn encode(value: &impl Serialize) -> Vec<u8> {
    encode_after(Vec::new(), value)
}

fn encode_after(start: Vec<u8>, value: &impl Serialize) -> Vec<u8> {
    postcard::to_extend(value, start).expect("messages hold only what postcard can write")
}

pub(super) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> io::Result<T> {
    postcard::from_bytes(bytes).map_err(|error| io::Error::new(ErrorKind::InvalidData, error))
}

pub(super) fn send(mut out: impl Write, value: &impl Serialize) -> io::Result<()> {
    let mut frame = encode_after(vec![0; PREFIX], value);
    let length = (frame.len() - PREFIX) as u64;
    frame[..PREFIX].copy_from_slice(&length.to_le_bytes());
    out.write_all(&frame).map_err(plain)
}

/// Reads no byte past the message, so the connection can be handed on.
pub(super) fn receive<T: DeserializeOwned>(mut input: impl Read) -> io::Result<T> {
    let length = u64::from_le_bytes(read_array(&mut input)?);
    let mut bytes = Vec::with_capacity(length.min(RESERVE) as usize);
    if (input.take(length).read_to_end(&mut bytes).map_err(plain)? as u64) < length {
        return Err(plain(ErrorKind::UnexpectedEof.into()));
    }
    decode(&bytes)
}

pub(super) fn read_array<const N: usize>(mut input: impl Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    input.read_exact(&mut bytes).map_err(plain)?;
    Ok(bytes)
}

/// Rewords the two errors whose own text would tell an operator nothing.
fn plain(error: io::Error) -> io::Error {
    match error.kind() {
        ErrorKind::WouldBlock | ErrorKind::TimedOut => {
            io::Error::new(ErrorKind::TimedOut, "no answer came in time")
        }
        ErrorKind::UnexpectedEof => io::Error::new(error.kind(), "the connection was closed"),
        _ => error,
    }
}
