//! A TCP path on loopback that can be cut without either end being told.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::thread::{sleep, spawn};
use std::time::Duration;

#[derive(Clone)]
pub struct Wire {
    pub address: String,
    target: Arc<Mutex<String>>,
    is_cut: Arc<AtomicBool>,
    connections: Arc<Mutex<Vec<Connection>>>,
}

struct Connection {
    /// To the child, and to the parent.
    ends: [TcpStream; 2],
    is_severed: Arc<AtomicBool>,
}

impl Wire {
    pub fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let wire = Self { address, target: Arc::default(), is_cut: Arc::default(), connections: Arc::default() };
        let own = wire.clone();
        spawn(move || listener.incoming().flatten().for_each(|child| own.join(child)));
        wire
    }

    pub fn lead_to(&self, target: &str) {
        *self.target.lock().unwrap() = target.into();
    }

    /// While it is cut nothing passes. What was sent meanwhile arrives late.
    pub fn set_cut(&self, is_cut: bool) {
        self.is_cut.store(is_cut, Relaxed);
    }

    /// Closes each connection at one end, and leaves the other open and silent for ever.
    pub fn leave_half_open(&self, closed_end: usize) {
        for connection in self.connections.lock().unwrap().iter() {
            if !connection.is_severed.swap(true, Relaxed) {
                let _ = connection.ends[closed_end].shutdown(Shutdown::Both);
            }
        }
    }

    pub fn is_in_use(&self) -> bool {
        self.connections.lock().unwrap().last().is_some_and(|newest| !newest.is_severed.load(Relaxed))
    }

    fn join(&self, child: TcpStream) {
        let Ok(parent) = TcpStream::connect(&*self.target.lock().unwrap()) else { return };
        let (ends, is_severed) = ([child, parent], Arc::<AtomicBool>::default());
        for direction in [[0, 1], [1, 0]] {
            let [mut from, mut to] = direction.map(|end| ends[end].try_clone().unwrap());
            to.set_nodelay(true).unwrap();
            let (is_cut, is_severed) = (self.is_cut.clone(), is_severed.clone());
            spawn(move || {
                let mut buffer = [0; 16 << 10];
                loop {
                    let length = from.read(&mut buffer).unwrap_or(0);
                    while is_cut.load(Relaxed) {
                        sleep(Duration::from_millis(10));
                    }
                    if is_severed.load(Relaxed) {
                        return;
                    } else if length == 0 || to.write_all(&buffer[..length]).is_err() {
                        return drop(to.shutdown(Shutdown::Both));
                    }
                }
            });
        }
        let mut connections = self.connections.lock().unwrap();
        connections.retain(|old| Arc::strong_count(&old.is_severed) > 1 || old.is_severed.load(Relaxed));
        connections.push(Connection { ends, is_severed });
    }
}
