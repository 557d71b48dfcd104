//! A program in a real terminal, through a tmux server of the test's own.

use std::{
    path::PathBuf,
    time::{Duration, Instant},
};

use super::{PATIENCE, Project, program};

pub struct Terminal<'a> {
    project: &'a Project,
    tmux: PathBuf,
}

impl<'a> Terminal<'a> {
    pub fn start(project: &'a Project, command: &str) -> Option<Self> {
        let terminal = Self { project, tmux: program("PAIRLS_TEST_TMUX")? };
        terminal.tmux(&[
            "new-session",
            "-d",
            "-x",
            "140",
            "-y",
            "36",
            &format!("{command}; echo exit code $?; read _"),
        ]);
        Some(terminal)
    }

    fn tmux(&self, arguments: &[&str]) -> String {
        let mut command = self.project.command(&self.tmux);
        command
            .env("LANG", "C.UTF-8")
            .args(["-u", "-f", "/dev/null", "-S"])
            .arg(self.project.path("../tmux"));
        String::from_utf8_lossy(&command.args(arguments).output().unwrap().stdout).into_owned()
    }

    /// Keys by tmux's names; any other text is typed.
    pub fn press(&self, keys: &[&str]) {
        self.tmux(&[&["send-keys"], keys].concat());
    }

    #[track_caller]
    pub fn wait_until(&self, what: &str, condition: impl Fn(&str) -> bool) -> String {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let screen = self.tmux(&["capture-pane", "-p"]);
            if condition(&screen) {
                return screen;
            }
            assert!(Instant::now() < deadline, "waited for {what:?} on:\n{screen}");
            std::thread::sleep(Duration::from_millis(25));
        }
    }

    /// The screen with its escape codes.
    pub fn with_colours(&self) -> String {
        self.tmux(&["capture-pane", "-p", "-e"])
    }

    #[track_caller]
    pub fn wait_for(&self, part: &str) -> String {
        self.wait_until(part, |screen| screen.contains(part))
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        self.tmux(&["kill-server"]);
    }
}
