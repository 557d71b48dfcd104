//! The `report` node: reviewers' findings, merged and shown as diagnostics.

use std::fmt::Write;

use serde_json::Value;

use super::{
    format::{Name, Node, Report},
    frame::{Flow, Frame, Outcome},
    readable::literal,
};
use crate::{
    agent::Halt,
    context::findings::{Anchored, NEARBY_LINES},
    host::{Finding, Severity, fresh_id},
    text::{ellipsize, one_line, position::Range},
    tools::ToolContext,
};

const MAX_FINDINGS: usize = 200;
/// Messages that are this alike say the same.
const SAME_WORDS: f64 = 0.7;

impl Frame {
    pub(super) async fn report(&self, node: &Node, report: &Report) -> Outcome {
        let results = self.state.get(report.from.get_ref());
        let gather = move |context: &ToolContext| {
            let (mut raw, mut findings, mut others) = (Vec::new(), Vec::new(), Vec::new());
            collect(&results, &mut raw, &mut others);
            for item in raw.into_iter().take(MAX_FINDINGS) {
                let text = |key: &str| item[key].as_str().unwrap_or_default();
                match locate(context, item) {
                    Some(finding) => findings.push(finding),
                    None => others.push(format!("{}: {}", text("file"), text("message"))),
                }
            }
            Ok((findings, others))
        };
        let (mut findings, others) = self.task.context.blocking(gather).await?;
        // Of the reports of one fault, the first stays.
        findings.sort_by_key(|own| (own.finding.severity, own.finding.path.clone(), own.line()));
        let mut findings = without_repeats(findings);
        if let Some(merger) = &report.merger {
            self.merge(node, merger, &mut findings).await?;
        }
        let mut text = String::new();
        for Finding { path, range, severity, message, .. } in
            findings.iter().map(|own| &own.finding)
        {
            _ = writeln!(
                text,
                "- **{}** `{path}:{}` {}",
                severity.name(),
                range.start.line + 1,
                literal(message)
            );
        }
        others.iter().for_each(|other| _ = writeln!(text, "- {}", literal(other)));
        let keeper = self.run.keeper.clone();
        let keep = move |_: &ToolContext| {
            keeper.keep_findings(findings);
            Ok(())
        };
        self.task.context.blocking(keep).await?;
        Ok(Flow::Value(if text.is_empty() { "No findings.".into() } else { text.into() }))
    }

    /// Only a model can tell one fault in different words. If it fails, nothing is merged.
    async fn merge(
        &self,
        node: &Node,
        merger: &Name,
        findings: &mut Vec<Anchored>,
    ) -> Result<(), Halt> {
        let shares_file = |own: &Anchored| {
            findings.iter().filter(|other| other.finding.path == own.finding.path).count() > 1
        };
        if !findings.iter().any(shares_file) {
            return Ok(());
        }
        let mut remark = String::from(
            "Which of these findings report the very same fault, so that one fix mends them all? \
             Reply with {\"same\": [[1, 3], [2, 5]]}, or with an empty list if none do.\n",
        );
        for (number, own) in (1..).zip(findings.iter()) {
            let Finding { path, message, .. } = &own.finding;
            _ = write!(remark, "\n{number}. {path}:{} {message}", own.line() + 1);
        }
        let merger = self.node(node, merger)?;
        let title = self.render(&merger.title);
        let ask = |mut frame: Self| {
            // The numbers in its answer mean nothing to the user.
            frame.report_to(frame.task.context.events.without_text());
            let merger = &merger;
            Box::pin(async move {
                let verdict = frame.carry_out(merger).await?.value();
                Ok(Flow::Value(verdict.as_str().and_then(crate::agent::json_in).unwrap_or(verdict)))
            }) as _
        };
        let frame = self.remarking(Some(remark));
        let verdict = match frame.as_step(&merger.name, "merge", Some(&title), ask).await {
            Ok(flow) => flow.value(),
            Err(Halt::Failed(_)) => return Ok(()),
            Err(halt) => return Err(halt),
        };
        let groups: Vec<Vec<usize>> =
            serde_json::from_value(verdict["same"].clone()).unwrap_or_default();
        let file = |number: usize| Some(findings.get(number.checked_sub(1)?)?.finding.path.clone());
        let is_repeat = |number: usize| {
            let mut twins = groups.iter().filter(|group| group.contains(&number)).flatten();
            twins.any(|twin| *twin < number && file(*twin) == file(number))
        };
        let kept = (1..).zip(findings.iter()).filter(|(number, _)| !is_repeat(*number));
        *findings = kept.map(|(_, own)| own.clone()).collect();
        Ok(())
    }
}

fn without_repeats(all: Vec<Anchored>) -> Vec<Anchored> {
    let mut kept: Vec<Anchored> = Vec::new();
    for own in all {
        let is_same = |known: &Anchored| {
            known.finding.path == own.finding.path
                && known.line().abs_diff(own.line()) <= NEARBY_LINES
                && strsim::sorensen_dice(&known.finding.message, &own.finding.message) >= SAME_WORDS
        };
        if !kept.iter().any(is_same) {
            kept.push(own);
        }
    }
    kept
}

/// Every object with a `message`, at any depth, and the errors of branches that failed.
fn collect<'a>(value: &'a Value, findings: &mut Vec<&'a Value>, errors: &mut Vec<String>) {
    match value {
        _ if value["message"].is_string() => findings.push(value),
        _ if value["error"].is_string() => {
            errors.push(format!("A reviewer failed: {}", super::state::as_text(&value["error"])))
        }
        Value::Array(items) => items.iter().for_each(|item| collect(item, findings, errors)),
        Value::Object(fields) => fields.values().for_each(|field| collect(field, findings, errors)),
        _ => {}
    }
}

fn locate(context: &ToolContext, item: &Value) -> Option<Anchored> {
    let view = &context.view;
    let file = view.scope().resolve(item["file"].as_str()?).ok()?;
    let finding = Finding {
        id: fresh_id("f"),
        uri: view.proposal().workspace().uri(&file),
        path: context.name(&file),
        range: Range::of_lines(&(0..0)),
        severity: serde_json::from_value(item["severity"].clone()).unwrap_or(Severity::Minor),
        message: ellipsize(&one_line(item["message"].as_str()?), 1_000),
    };
    let line = item["line"].as_u64().unwrap_or(1).saturating_sub(1);
    Anchored::new(view, file, line as usize, finding)
}
