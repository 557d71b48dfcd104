//! The server's process, and raw messages to and from it.

use std::{
    io::{BufRead, BufReader, Write},
    process::{Child, ChildStdin, Command, Stdio},
    sync::mpsc::{Receiver, RecvTimeoutError, sync_channel},
};

use serde_json::{Value, json};

use super::PATIENCE;

pub struct Server {
    child: Child,
    input: Option<ChildStdin>,
    output: Receiver<Value>,
}

impl Server {
    pub fn start(mut command: Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut reader = BufReader::new(child.stdout.take().unwrap());
        // Reads only as the test does, like a busy editor.
        let (sender, output) = sync_channel(0);
        std::thread::spawn(move || {
            while read_message(&mut reader).is_some_and(|message| sender.send(message).is_ok()) {}
        });
        Self { input: child.stdin.take(), child, output }
    }

    pub fn send_bytes(&mut self, bytes: &[u8]) {
        self.input.as_mut().unwrap().write_all(bytes).unwrap();
    }

    pub fn send_body(&mut self, body: &[u8]) {
        self.send_bytes(
            &[format!("Content-Length: {}\r\n\r\n", body.len()).as_bytes(), body].concat(),
        );
    }

    pub fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = json!("2.0");
        self.send_body(message.to_string().as_bytes());
    }

    #[track_caller]
    pub fn receive(&mut self) -> Value {
        self.output.recv_timeout(PATIENCE).expect("the server sent nothing more")
    }

    pub fn kill(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }

    pub fn close_input(&mut self) {
        self.input = None;
    }

    #[track_caller]
    pub fn exit_code(&mut self) -> Option<i32> {
        loop {
            match self.output.recv_timeout(PATIENCE) {
                Ok(_) => {}
                Err(RecvTimeoutError::Disconnected) => return self.child.wait().unwrap().code(),
                Err(RecvTimeoutError::Timeout) => panic!("the server did not exit"),
            }
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
    }
}

fn read_message(reader: &mut impl BufRead) -> Option<Value> {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        reader.read_line(&mut head).ok().filter(|count| *count > 0)?;
    }
    let length =
        head.trim().strip_prefix("Content-Length: ").expect("stray output").parse().unwrap();
    let mut body = vec![0; length];
    reader.read_exact(&mut body).ok()?;
    serde_json::from_slice(&body).ok()
}
