//! The stated limits, at and just over each, with the server's memory capped. Those of workflow
//! levels, runs at once and a command's log are with their subjects.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::json;

use crate::support::*;

const MIB: usize = 1 << 20;

fn project(cap_mib: usize) -> Project {
    let mut project = Project::new(&[]);
    project.memory_cap = Some(cap_mib * MIB);
    project
}

#[test]
fn a_message_of_64_mib() {
    let project = project(256);
    let mut editor = Editor::start(&project);
    for (size, answer) in [(64 * MIB, "Method not found"), (64 * MIB + 1, "limit of 64 MiB")] {
        let mut body =
            br#"{"jsonrpc":"2.0","id":"big","method":"none","params":{"text":""#.to_vec();
        body.resize(size - 3, b'x');
        body.extend(br#""}}"#);
        editor.server.send_body(&body);
        assert_has(editor.wait(|message| message["error"].is_object()).to_string(), answer);
    }
    assert_eq!(editor.status()["state"], "idle");
}

#[test]
fn a_file_of_20_mib() {
    let project = project(256);
    let text = format!("{}\n", "x".repeat(1023)).repeat(20 << 10);
    project.write("at", &text);
    project.write("over", text + "x");
    let first = |name| ("read_file", json!({ "file_path": name, "limit": 1 }));
    let results = Editor::start(&project).call([first("at"), first("over")]);
    assert_has(&results[0], "1\txxx");
    assert_has(&results[1], "limit of 20 MiB");
}

#[test]
fn a_result_of_2000_lines_and_a_line_of_2000_characters() {
    let project = project(128);
    for count in [2000, 2001] {
        project.write("tall", "x\n".repeat(count));
        project.write("wide", "é".repeat(count));
        let results = Editor::start(&project).call([read("tall"), read("wide")]);
        assert_eq!(results[0].contains("Go on with offset=2001"), count > 2000);
        assert_eq!(results[1].contains("column=2001 has more"), count > 2000);
        assert!(results[0].contains("2000\tx\n") && results[1].matches('é').count() == 2000);
    }
}

#[test]
fn a_result_of_a_quarter_of_the_window() {
    let project = project(128);
    project.configure("providers.mock.context_window = 8000");
    // With its number, a tab and a newline, each line takes 250 tokens.
    let lines = format!("{}\n", "x".repeat(747)).repeat(8);
    for (text, is_cut) in [(lines.clone(), false), (format!("x{lines}"), true)] {
        project.write("a", text);
        let result = Editor::start(&project).call([read("a")]).remove(0);
        assert_eq!(result.contains("Go on with offset=8"), is_cut);
    }
}

#[test]
fn a_reply_of_16_mib() {
    let project = project(384);
    // A reply's blocks count for a few bytes too.
    for (last, code) in [(MIB - 1024, 0), (MIB + 1, 1)] {
        let pieces = std::iter::repeat_n(MIB, 15).chain([last]).map(|size| "x".repeat(size));
        project.model.script([
            Reply::deltas(pieces.map(|piece| json!({ "content": piece }))).finish("stop")
        ]);
        let output = crate::cli::run(project.pairls().args(["run", "go"]));
        assert_eq!((output.code, output.stderr.contains("limit of 16 MiB")), (code, code == 1));
    }
}

#[test]
fn an_image_of_5_mib() {
    let project = project(256);
    let mut editor = Editor::start(&project);
    let mut send = |size| {
        let mut bytes = b"\x89PNG".to_vec();
        bytes.resize(size, 0);
        editor.try_command(
            "run",
            json!({ "prompt": "go", "images": [BASE64_STANDARD.encode(bytes)] }),
        )
    };
    assert_has(send(5 * MIB + 1).unwrap_err().to_string(), "limit of 5 MiB");
    send(5 * MIB).unwrap();
}
