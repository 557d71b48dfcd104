//! Running a test on each kind of shadow.

use std::sync::LazyLock;

use serde_json::{Value, json};

use super::{Editor, Project, skip};

pub fn bash(command: &str) -> (&'static str, Value) {
    ("bash_run", json!({ "command": command }))
}

/// Whether this system has the overlay and the sandbox. CI must.
pub fn can_confine() -> bool {
    static CAN: LazyLock<bool> = LazyLock::new(|| {
        let project = Project::new(&[]);
        project.configure_only("");
        String::from_utf8_lossy(&project.pairls().arg("doctor").output().unwrap().stdout)
            .contains("in an overlay, confined")
    });
    if !*CAN {
        assert!(
            std::env::var_os("CI").is_none() || !cfg!(target_os = "linux"),
            "CI has no user namespaces or Landlock"
        );
        skip("this system has no overlay or sandbox");
    }
    *CAN
}

/// A project with these files for each kind of confined shadow. Root also gets an unprivileged one.
pub fn confined_projects(files: &[(&str, &str)]) -> Vec<Project> {
    let kinds = [("overlay", false), ("mirror", false), ("overlay", true)]
        .into_iter()
        .filter(|_| can_confine());
    let projects = kinds.filter_map(|(kind, is_unprivileged)| {
        let mut project = Project::new(files);
        project.always_configure(&format!("commands.shadow = '{kind}'"));
        (!is_unprivileged || project.drop_privileges()).then_some(project)
    });
    projects.collect()
}

/// Those, and an unconfined mirror, as on systems without a sandbox.
pub fn shadow_projects(files: &[(&str, &str)]) -> Vec<Project> {
    let mut portable = Project::new(files);
    portable.always_configure("commands = { shadow = 'mirror', sandbox = false, unasked = 'all' }");
    confined_projects(files).into_iter().chain([portable]).collect()
}

impl Editor<'_> {
    #[track_caller]
    pub fn bash(&mut self, command: &str) -> String {
        self.call([bash(command)]).remove(0)
    }

    /// The output of a command that must succeed, without the notes.
    #[track_caller]
    pub fn output(&mut self, command: &str) -> String {
        let result = self.bash(command);
        result
            .split_once("[Exit code 0]")
            .unwrap_or_else(|| panic!("{command}: {result}"))
            .0
            .to_owned()
    }

    #[track_caller]
    pub fn wait_question(&mut self) -> Value {
        self.wait(|message| message["params"]["value"]["question"].is_object())["params"]["value"]["question"].take()
    }

    /// Has the model make `call`, and answers its question. Returns the question and the result.
    #[track_caller]
    pub fn call_and_answer(
        &mut self,
        call: (&'static str, Value),
        answer: Value,
    ) -> (Value, String) {
        self.begin_calls([call]);
        let question = self.wait_question();
        assert_eq!(self.status()["state"], "waiting");
        self.command("answer", answer);
        (question, self.finish_calls(1).remove(0))
    }
}
