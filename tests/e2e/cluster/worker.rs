//! Starts `anabranch worker` on a free loopback port.

use std::fs::{self, File};
use std::process::Child;

use tempfile::NamedTempFile;

use crate::support::{anabranch, eventually};

/// Dropping it kills the process.
pub struct Worker {
    /// It stays the same across restarts.
    pub address: String,
    process: Child,
    log: NamedTempFile,
}

impl Worker {
    pub fn start() -> Worker {
        Worker::at("127.0.0.1:0", &[])
    }

    pub fn at(address: &str, flags: &[&str]) -> Worker {
        let log = NamedTempFile::new().unwrap();
        let mut command = anabranch();
        command.args(["worker", "--listen", address]).args(flags);
        let process = command.stderr(File::create(&log).unwrap()).spawn().unwrap();
        let mut worker = Worker { address: String::new(), process, log };
        worker.address = worker.word_after("waiting for a front at ");
        worker
    }

    pub fn kill(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }

    pub fn restart(&mut self, flags: &[&str]) {
        self.kill();
        *self = Worker::at(&self.address, flags);
    }

    /// The child that holds the shards of the latest session.
    pub fn session_pid(&self) -> u32 {
        self.word_after("joined a front pid=").parse().unwrap()
    }

    fn word_after(&self, phrase: &str) -> String {
        eventually(phrase, || {
            let log = fs::read_to_string(&self.log).unwrap();
            Some(log.rsplit_once(phrase)?.1.split_once([' ', '\n'])?.0.to_owned())
        })
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            eprintln!("the log of {}:\n{}", self.address, fs::read_to_string(&self.log).unwrap());
        }
    }
}

/// The value of `--workers`.
pub fn addresses(workers: &[Worker]) -> String {
    workers.iter().map(|worker| &*worker.address).collect::<Vec<_>>().join(",")
}
