//! Jupyter notebooks, read and edited by cell.

use serde_json::{Value, json};

use crate::support::*;

const NOTEBOOK: &str = r##"{
 "cells": [
  {
   "cell_type": "markdown",
   "id": "one",
   "metadata": {},
   "source": "# Größe \u00e9"
  },
  {
   "cell_type": "code",
   "execution_count": 3,
   "id": "two",
   "metadata": {"tags": ["keep"]},
   "outputs": [{"data": {"image/png": "iVBORw0KGgo", "score": 1.50}}],
   "source": [
    "x = 1\n",
    "print(\"x\")"
   ]
  }
 ],
 "metadata": {},
 "nbformat": 4,
 "nbformat_minor": 5
}
"##;

#[test]
fn a_cell_changes_and_every_other_byte_stays() {
    for ending in ["\n", "\r\n"] {
        let project = Project::new(&[("a.ipynb", &NOTEBOOK.replace('\n', ending))]);
        let mut editor = Editor::start(&project);
        let results = editor.call([
            read("a.ipynb"),
            ("grep", json!({ "pattern": "print|iVBOR" })),
            replace("a.ipynb", "print(\"x\")", "print(\"y\")"),
        ]);
        assert_has(
            &results[0],
            "1\t# %% [cell 1: markdown]\n2\t# Größe é\n3\t# %% [cell 2: code]\n4\tx = 1\n5\tprint(\"x\")\n[A notebook",
        );
        assert_eq!(results[1], "a.ipynb\n> 5\tprint(\"x\")\n");
        editor.accept_and_save();
        assert_eq!(
            project.read("a.ipynb"),
            NOTEBOOK.replace(r#"(\"x\")"#, r#"(\"y\")"#).replace('\n', ending)
        );
    }
}

#[test]
fn cells_are_added_and_removed_and_the_others_keep_their_outputs() {
    let project = Project::new(&[("a.ipynb", NOTEBOOK)]);
    let mut editor = Editor::start(&project);
    editor.call([read("a.ipynb")]);
    let results = editor.call([
        write(
            "a.ipynb",
            "# %% [cell 2: code]\nx = 1\nprint(\"x\")\n\n# %% [cell: code]\ny = 2\nz = 3\n",
        ),
        write("new.ipynb", "# %% [cell: markdown]\nHello\n"),
        write("bad.ipynb", "x = 1\n"),
    ]);
    assert_has(&results[2], "must start with a line such as");
    editor.accept_and_save();
    let cells = |text: &str| serde_json::from_str::<Value>(text).unwrap()["cells"].take();
    let (old, mut new) = (cells(NOTEBOOK), cells(&project.read("a.ipynb")));
    assert!(new[1].as_object_mut().unwrap().remove("id").unwrap().is_string());
    let added = json!({ "cell_type": "code", "execution_count": null, "metadata": {}, "outputs": [], "source": ["y = 2\n", "z = 3"] });
    assert_eq!(new, json!([old[1], added]));
    assert_eq!(cells(&project.read("new.ipynb"))[0]["source"], json!(["Hello"]));
}

#[test]
fn a_broken_notebook_is_edited_as_json() {
    let project = Project::new(&[("a.ipynb", &format!("<<<<<<< ours\n{NOTEBOOK}"))]);
    let results =
        Editor::start(&project).call([replace("a.ipynb", "<<<<<<< ours\n", ""), read("a.ipynb")]);
    assert_has(&results[1], "# %% [cell 2: code]");
}

#[test]
fn a_cell_keeps_its_output_whatever_number_the_model_gives_it() {
    for text in [
        "# %% [cell 2: code]\nimport os\n# %% [cell 3: code]\nx = 1\nprint(\"x\")\n",
        "# %% [cell 2: code]\nimport os\n# %% [cell: code]\nx = 2\nprint(\"x\")\n",
        "# %% [markdown]\nHello\n# %%\nx = 1\nprint(\"x\")\n",
    ] {
        let project = Project::new(&[("a.ipynb", NOTEBOOK)]);
        let mut editor = Editor::start(&project);
        editor.call([read("a.ipynb")]);
        editor.call([write("a.ipynb", text)]);
        editor.accept_and_save();
        let new: Value = serde_json::from_str(&project.read("a.ipynb")).unwrap();
        assert_eq!(new["cells"][0]["metadata"], json!({}), "{text}");
        assert_eq!(new["cells"][1]["id"], "two", "{text}");
    }
}
