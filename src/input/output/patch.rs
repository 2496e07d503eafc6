//! The files that a patch in the format of OpenAI's `apply_patch` changes.

/// Each path, and whether the patch removes that file. `None` if `text` holds no such patch.
pub fn patched_files(text: &str) -> Option<Vec<(&str, bool)>> {
    let (_, patch) = text.split_once("*** Begin Patch")?;
    let mut files: Vec<(&str, bool)> = Vec::new();
    for line in patch.lines().filter_map(|line| line.trim().strip_prefix("*** ")) {
        match line.split_once(':').map(|(action, path)| (action, path.trim())) {
            Some(("Add File" | "Update File", path)) => files.push((path, false)),
            Some(("Delete File", path)) => files.push((path, true)),
            Some(("Move to", path)) => {
                files.last_mut().into_iter().for_each(|(_, is_removed)| *is_removed = true);
                files.push((path, false));
            }
            _ => {}
        }
    }
    Some(files)
}
