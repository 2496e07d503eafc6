//! OpenCode has plug-ins in place of hooks. planlint's holds hook settings like another host's, and calls the hooks.

const SOURCE: &str = include_str!("opencode.ts");
const BEFORE: &str = "const settings: Settings = ";
const AFTER: &str = ";\n// End of the settings.";

/// The settings in an installed plug-in.
pub fn settings_of(plugin: &str) -> Result<String, String> {
    if plugin.trim().is_empty() {
        return Ok(String::new());
    }
    let plugin = plugin.replace("\r\n", "\n");
    let settings = plugin.split_once(BEFORE).and_then(|(_, rest)| rest.split_once(AFTER));
    settings.map(|(settings, _)| settings.to_owned()).ok_or_else(|| "it is not planlint's plug-in".to_owned())
}

pub fn with_settings(settings: &str) -> String {
    SOURCE.replacen(&format!("{BEFORE}{{}}"), &format!("{BEFORE}{}", settings.trim()), 1)
}
