//! Checks each row of the tables that have the columns `Plan` and `Becomes`. Nothing in them is run.

use pulldown_cmark::{Event, Tag, TagEnd};

use super::page::Page;
use crate::support::Scratch;

const BETWEEN_STEPS: &str = " ;; ";

/// The plan of each row, and what it becomes: the first piece of each of those cells, be that code or text.
fn rows(page: &Page) -> Vec<(String, String)> {
    let (mut head, mut cells, mut rows) = (Vec::new(), Vec::<String>::new(), Vec::new());
    for event in page.parser() {
        match event {
            Event::Start(Tag::TableHead | Tag::TableRow) => cells.clear(),
            Event::Start(Tag::TableCell) => cells.push(String::new()),
            Event::Code(text) | Event::Text(text) => {
                if let Some(cell) = cells.last_mut().filter(|cell| cell.is_empty()) {
                    cell.push_str(&text);
                }
            }
            Event::End(TagEnd::TableHead) => head = std::mem::take(&mut cells),
            Event::End(TagEnd::TableRow) => {
                let cell = |title| head.iter().position(|found| found == title).map(|column| cells[column].clone());
                rows.extend(cell("Plan").zip(cell("Becomes")));
            }
            _ => {}
        }
    }
    rows
}

#[test]
fn every_plan_becomes_what_its_row_says() {
    let (scratch, mut wrong) = (Scratch::new(), Vec::new());
    let rows: Vec<_> = Page::all().iter().flat_map(rows).collect();
    assert!(rows.len() >= 50);
    for (plan, shown) in rows {
        let report =
            scratch.report(&plan.split(BETWEEN_STEPS).flat_map(|step| ["--command", step]).collect::<Vec<_>>());
        let commands: Vec<_> = report["commands"].as_array().unwrap().iter().filter_map(|text| text.as_str()).collect();
        let found = match report["verdict"].as_str().unwrap() {
            "rewrite" => commands.join(BETWEEN_STEPS),
            "allow" if report["findings"][0].is_null() => "Unchanged".to_owned(),
            "allow" => "A warning".to_owned(),
            "ask" => "Asks".to_owned(),
            "deny" => "Denied".to_owned(),
            other => other.to_owned(),
        };
        // A reason may follow a verdict.
        if shown != found && (report["verdict"] == "rewrite" || !shown.starts_with(&found)) {
            wrong.push(format!("{plan}\n  shown: {shown}\n  found: {found}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
