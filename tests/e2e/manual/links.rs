//! Links between pages, and to the project's files.

use pulldown_cmark::{Event, Tag};

use super::page::Page;

/// As GitHub makes them from the headings.
fn anchors(page: &Page) -> Vec<String> {
    let anchor = |(event, range): (Event<'_>, std::ops::Range<usize>)| {
        let Event::Start(Tag::Heading { .. }) = event else { return None };
        let title = page.text[range].trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        Some(title.chars().filter(|&sign| sign.is_alphanumeric() || "-_".contains(sign)).collect())
    };
    page.parser().into_offset_iter().filter_map(anchor).collect()
}

fn links(page: &Page) -> Vec<String> {
    let address = |event| match event {
        Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => Some(dest_url.to_string()),
        _ => None,
    };
    page.parser().filter_map(address).filter(|address| !address.contains("://")).collect()
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let mut broken = Vec::new();
    for page in Page::all() {
        for link in links(&page) {
            let (file, anchor) = link.split_once('#').unwrap_or((&link, ""));
            let path = if file.is_empty() { page.path.clone() } else { page.path.with_file_name(file) };
            if !path.exists() || !(anchor.is_empty() || anchors(&Page::read(path)).contains(&anchor.to_owned())) {
                broken.push(format!("{}: {link}", page.name()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_readme_leads_to_every_page() {
    let (readme, pages): (Vec<_>, Vec<_>) = Page::all().into_iter().partition(|page| page.name() == "README");
    let links = links(&readme[0]);
    let unlinked: Vec<_> =
        pages.iter().map(|page| format!("docs/{}.md", page.name())).filter(|page| !links.contains(page)).collect();
    assert!(unlinked.is_empty(), "{unlinked:?}");
}
