//! The process that keeps a live shadow's mounts and network, for every command to join.

use std::{
    io,
    net::SocketAddr,
    path::{Path, PathBuf},
    process::Child,
};

use tokio::net::TcpSocket;

use super::launch::Launch;

/// The process ends when this is dropped, or the server is killed.
pub(super) struct Holder {
    child: Child,
    #[cfg(target_os = "linux")]
    line: parking_lot::Mutex<std::os::unix::net::UnixStream>,
}

impl Holder {
    pub(super) fn id(&self) -> u32 {
        self.child.id()
    }

    /// A way for the server to the commands' `path`. What it writes there, their file watchers see.
    pub(super) fn inside(&self, path: &Path) -> PathBuf {
        let root = PathBuf::from(format!("/proc/{}/root", self.id()));
        root.join(path.strip_prefix("/").unwrap_or(path))
    }
}

#[cfg(target_os = "linux")]
impl Holder {
    pub(super) fn start(launch: &Launch) -> io::Result<Self> {
        use std::{io::Read, process::Stdio};

        use super::process;
        let (mut line, theirs) = std::os::unix::net::UnixStream::pair()?;
        let child = process::launcher(launch)?
            .stdin(std::os::fd::OwnedFd::from(theirs))
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()?;
        if line.read_exact(&mut [0]).is_err() {
            process::report(&child.wait_with_output()?.stderr)?;
            return Err(io::Error::other("the launcher crashed"));
        }
        Ok(Self { child, line: line.into() })
    }

    /// Has the overlay forget what it has seen of the disk, such as a folder that has been replaced.
    pub(super) fn look_anew(&self) -> io::Result<()> {
        let mut line = self.line.lock();
        io::Write::write_all(&mut *line, &[0])?;
        io::Read::read_exact(&mut *line, &mut [0])
    }

    /// A new socket in the commands' network, of the kind that fits `address`.
    pub(super) fn socket(&self, address: SocketAddr) -> io::Result<TcpSocket> {
        use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, recvmsg};
        let mut line = self.line.lock();
        io::Write::write_all(&mut *line, &[if address.is_ipv6() { 6 } else { 4 }])?;
        let mut space = [std::mem::MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut control = RecvAncillaryBuffer::new(&mut space);
        recvmsg(
            &*line,
            &mut [io::IoSliceMut::new(&mut [0])],
            &mut control,
            RecvFlags::CMSG_CLOEXEC,
        )?;
        let socket = control.drain().find_map(|message| match message {
            RecvAncillaryMessage::ScmRights(mut sockets) => sockets.next(),
            _ => None,
        });
        let socket = std::net::TcpStream::from(socket.ok_or(io::ErrorKind::AddrNotAvailable)?);
        socket.set_nonblocking(true)?;
        Ok(TcpSocket::from_std_stream(socket))
    }
}

#[cfg(not(target_os = "linux"))]
impl Holder {
    pub(super) fn start(_: &Launch) -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub(super) fn look_anew(&self) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub(super) fn socket(&self, _: SocketAddr) -> io::Result<TcpSocket> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

impl Drop for Holder {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
