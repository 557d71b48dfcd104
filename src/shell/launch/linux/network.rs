//! A shadow's private network, which has only a loopback.

use std::{
    fs,
    io::{self, IoSlice},
    mem::MaybeUninit,
    os::fd::AsFd,
};

use rustix::net::{
    self, AddressFamily, SendAncillaryBuffer, SendAncillaryMessage, SendFlags, SocketType,
};

use crate::shell::launch::Denials;

/// `ip link set lo up`, as the netlink message that it is.
pub(super) fn raise_loopback() -> io::Result<()> {
    let (index, up) = (1u32, libc::IFF_UP.cast_unsigned());
    let header =
        [&32u32.to_ne_bytes()[..], &libc::RTM_NEWLINK.to_ne_bytes(), &1u16.to_ne_bytes(), &[0; 8]]
            .concat();
    let link = [0, index, up, up].map(u32::to_ne_bytes).concat();
    let socket = net::socket(AddressFamily::NETLINK, SocketType::RAW, None)?;
    net::send(socket, &[header, link].concat(), SendFlags::empty())?;
    Ok(())
}

/// A socket stays in the network where it was made.
pub(super) fn send_socket(line: impl AsFd, is_ipv6: bool) -> io::Result<()> {
    let family = if is_ipv6 { AddressFamily::INET6 } else { AddressFamily::INET };
    let socket = net::socket(family, SocketType::STREAM, None).ok();
    let sent: Vec<_> = socket.iter().map(AsFd::as_fd).collect();
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(&sent));
    net::sendmsg(line, &[IoSlice::new(&[0])], &mut control, SendFlags::empty())?;
    Ok(())
}

pub(super) fn denials() -> Option<Denials> {
    let (table, six) = (
        fs::read_to_string("/proc/self/net/snmp").ok()?,
        fs::read_to_string("/proc/self/net/snmp6"),
    );
    // Each protocol has a line of names, and then a line of numbers.
    let rows: Vec<_> = table.lines().collect();
    let counts = rows.chunks_exact(2).flat_map(|rows| rows[0].split(' ').zip(rows[1].split(' ')));
    let six = six.iter().flat_map(|table| table.lines()).filter_map(|row| row.split_once(' '));
    let counts: Vec<_> = counts.chain(six).collect();
    let sum = |names: &[&str]| {
        let wanted = counts.iter().filter(|(name, _)| names.contains(name));
        wanted.filter_map(|(_, count)| count.trim().parse::<u64>().ok()).sum()
    };
    // A name server on the user's loopback is a closed port on this one.
    let outward = sum(&["OutNoRoutes", "NoPorts", "Ip6OutNoRoutes", "Udp6NoPorts"]);
    Some(Denials { outward, local: sum(&["AttemptFails"]) })
}

pub(super) fn denials_since(before: Denials) -> Option<Denials> {
    let now = denials()?;
    Some(Denials { outward: now.outward - before.outward, local: now.local - before.local })
}
