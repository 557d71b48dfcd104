//! The processes below a launcher.

use std::{
    fs,
    time::{Duration, Instant},
};

use rustix::process::{self, Pid, Signal, WaitOptions};

/// The rest of a pipeline may take a moment to end by itself.
const GRACE: Duration = Duration::from_millis(50);

/// Each with its program's name.
pub(in crate::shell) fn descendants(ancestor: u32) -> Vec<(u32, String)> {
    let all = fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(|entry| {
        let id: u32 = entry.file_name().to_str()?.parse().ok()?;
        let stat = fs::read_to_string(entry.path().join("stat")).ok()?;
        let (name, rest) = stat.split_once('(')?.1.rsplit_once(')')?;
        Some((rest.split_whitespace().nth(1)?.parse::<u32>().ok()?, id, name.to_owned()))
    });
    let (mut all, mut found, mut parents) = (Vec::from_iter(all), Vec::new(), vec![ancestor]);
    while let Some(wanted) = parents.pop() {
        for (_, id, name) in all.extract_if(.., |(parent, ..)| *parent == wanted) {
            parents.push(id);
            found.push((id, name));
        }
    }
    found
}

/// Says whether any child is left after those that have ended.
fn reap() -> bool {
    loop {
        match process::wait(WaitOptions::NOHANG) {
            Ok(Some(_)) => {}
            outcome => return outcome.is_ok(),
        }
    }
}

pub(super) fn still_running() -> Vec<String> {
    let deadline = Instant::now() + GRACE;
    while reap() {
        if Instant::now() > deadline {
            let mut names =
                Vec::from_iter(descendants(std::process::id()).into_iter().map(|own| own.1));
            names.sort();
            names.dedup();
            return names;
        }
        std::thread::sleep(GRACE / 25);
    }
    Vec::new()
}

/// Ends what has left the command's process group, such as a daemon.
pub(super) fn kill_descendants() {
    while reap() {
        let all = descendants(std::process::id()).into_iter();
        let all = all.filter_map(|(id, _)| Pid::from_raw(id.cast_signed()));
        if all.filter(|id| process::kill_process(*id, Signal::KILL).is_ok()).count() == 0 {
            return;
        }
        _ = process::wait(WaitOptions::empty());
    }
}
