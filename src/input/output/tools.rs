//! What a tool call does, by the tool's usual names.

use super::mapped::mapping;
use super::marks::opens_like_json;
use super::patch::patched_files;
use crate::input::data::node::{Node, spells_any};
use crate::input::data::steps::{Scope, command_entries, running_entries};
use crate::input::error::{Result, cite};
use crate::input::reader::{Options, Reader, Source};
use crate::input::write::slot::Holder;
use crate::model::{Span, Step, StepKind, TextMap};
use crate::syntax::quote;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    Shell,
    /// Agent Zero's tool, which is a shell only for one `runtime`.
    CodeExecution,
    /// kubectl-ai's tool, which takes a whole command line. Others of that name take only the arguments.
    Kubectl,
    File(FileAction),
    /// Anthropic's text editor, whose `command` names the action.
    Editor,
    /// OpenAI's `apply_patch`: one operation on a file, or the text of a patch.
    Patch,
    GetEnv,
    FinalAnswer,
    Inert,
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileAction {
    Read,
    List,
    Write,
    /// Adds to a file or changes part of it.
    Edit,
    Delete,
    DeleteTree,
    MakeDirectory,
    Move,
    Copy,
}

const ACTING_TOOLS: &[(Tool, &str)] = &[
    (
        Tool::Shell,
        "bash sh shell terminal cmd command exec execute run run_command run_commands run_cmd run_shell run_bash \
         run_shell_command run_bash_command run_terminal_cmd run_terminal_command run_in_terminal execute_command \
         execute_bash execute_shell execute_shell_command exec_command shell_command shell_execute shell_exec \
         bash_command bash_tool shell_tool local_shell bash_code_execution execute_bash_command execute_cmd \
         execute_terminal_command exec_shell exec_bash exec_cmd bash_exec bash_execute shell_run terminal_command \
         run_terminal run_linux_command run_system_command system_command execute_system_command start_process",
    ),
    (Tool::CodeExecution, "code_execution_tool"),
    (Tool::Kubectl, "kubectl"),
    (Tool::Patch, "apply_patch"),
    (Tool::Editor, "str_replace_editor str_replace_based_edit_tool text_editor"),
    (Tool::File(FileAction::Read), "read_file read read_text_file file_read view_file open_file cat_file"),
    (Tool::File(FileAction::List), "list_dir list_directory list_files ls"),
    (Tool::File(FileAction::Write), "write_file write write_to_file file_write create_file save_file"),
    (
        Tool::File(FileAction::Edit),
        "edit_file edit edit_block multi_edit append_file append_to_file str_replace replace replace_in_file search_replace",
    ),
    (Tool::File(FileAction::Delete), "delete_file remove_file file_delete"),
    (Tool::File(FileAction::DeleteTree), "delete_directory remove_directory delete_dir remove_dir"),
    (Tool::File(FileAction::MakeDirectory), "create_directory make_directory create_dir make_dir mkdir"),
    (Tool::File(FileAction::Move), "move_file rename_file"),
    (Tool::File(FileAction::Copy), "copy_file"),
];
const INERT_TOOLS: &[(Tool, &str)] = &[
    (Tool::GetEnv, "get_env get_env_var get_environment_variable read_env"),
    (Tool::FinalAnswer, "final_answer finish attempt_completion task_complete"),
    (Tool::Inert, "think ask_user ask_followup_question update_plan todo_write get_current_time get_cwd"),
];

const PATH_KEYS: &[&str] = &[
    "path",
    "file_path",
    "file",
    "filename",
    "target_file",
    "absolute_path",
    "directory",
    "dir",
    "dir_path",
    "source",
    "src",
    "source_path",
];
const DESTINATION_KEYS: &[&str] = &["destination", "destination_path", "dest", "dst", "new_path"];
const CONTENT_KEYS: &[&str] = &["content", "contents", "text", "file_text", "data", "body"];
const NEW_TEXT_KEYS: &[&str] =
    &["new_string", "new_str", "new_text", "insert_text", "replacement", "code_edit", "diff"];

impl Tool {
    pub fn named(name: &str, options: &Options) -> Self {
        let find = |table: &[(Self, &str)], name: &str| {
            let has_name = |names: &str| names.split(' ').any(|known| crate::input::data::node::spells(name, known));
            table.iter().find(|(_, names)| has_name(names)).map(|&(tool, _)| tool)
        };
        if options.names_shell_tool(name) {
            return Self::Shell;
        }
        // Another server's tool is never assumed to be harmless.
        find(ACTING_TOOLS, own_name(name)).or_else(|| find(INERT_TOOLS, name.trim())).unwrap_or(Self::Unknown)
    }
}

/// The last part of `mcp__server__bash` or `functions.shell`.
pub fn own_name(name: &str) -> &str {
    name.trim().rsplit("__").next().and_then(|name| name.rsplit(['.', '/', ':']).next()).unwrap_or(name)
}

impl Options {
    pub fn names_shell_tool(&self, name: &str) -> bool {
        let names = [name.trim(), own_name(name)];
        self.shell_tools.iter().any(|tool| names.iter().any(|name| tool.eq_ignore_ascii_case(name)))
    }
}

/// Shell that stands for a tool call, with each value mapped to its argument.
#[derive(Default)]
struct Equivalent {
    text: String,
    map: TextMap,
}

impl Equivalent {
    fn words(&mut self, words: &str) {
        self.text.push_str(words);
    }

    fn value(&mut self, quoted: &str, span: Span) {
        self.map.anchor(self.text.len(), span.start);
        self.text.push_str(quoted);
        self.map.anchor(self.text.len(), span.end);
    }

    /// File tools commonly expand `~`, so the home directory must stay visible.
    fn path(&mut self, path: &str, span: Span) {
        match path.strip_prefix('~') {
            Some("" | "/") => self.value(path, span),
            Some(rest) if rest.starts_with('/') => {
                self.value(&format!("~/{}", quote(rest.trim_start_matches('/'))), span)
            }
            _ => self.value(&quote(path), span),
        }
    }
}

impl Reader<'_> {
    /// Adds the steps of one call. `span` is the whole call, in `source`.
    pub fn tool(
        &mut self,
        source: Source<'_>,
        name: &str,
        arguments: &Node<'_>,
        span: Span,
        scope: &Scope,
    ) -> Result<()> {
        let encoded = arguments.string().map(str::trim_start);
        if encoded.is_some_and(|text| opens_like_json(text) || text.starts_with("\"{")) {
            return source.inside(arguments, |inner| {
                self.tool(inner, name, &inner.only_json(inner.whole())?, inner.whole(), scope)
            });
        }
        let scope = Scope { in_call: true, in_record: false, removal: None, ..scope.clone() };
        let (first, place) = (self.plan.steps.len(), source.input_span(span));
        if let Some(mapping) = mapping(name, arguments, self.options) {
            let tool = self.mapped_tool(source, (name, mapping), arguments, place, &scope)?;
            self.note_call(tool, arguments, first);
            return Ok(());
        }
        let tool = match Tool::named(name, self.options) {
            Tool::Shell if is_another_tool(name, arguments, self.options) => Tool::Unknown,
            Tool::CodeExecution if arguments.string_at("runtime") == Some("terminal") => Tool::Shell,
            Tool::Kubectl if arguments.string_at("command").is_some_and(|line| line.starts_with("kubectl ")) => {
                Tool::Shell
            }
            Tool::Editor => Tool::File(match arguments.string_at("command") {
                Some("view") => FileAction::Read,
                Some("create") => FileAction::Write,
                _ => FileAction::Edit,
            }),
            Tool::Patch => match arguments.string_at("type") {
                Some("create_file") => Tool::File(FileAction::Write),
                Some("update_file") => Tool::File(FileAction::Edit),
                Some("delete_file") => Tool::File(FileAction::Delete),
                _ => Tool::Patch,
            },
            tool => tool,
        };
        match tool {
            Tool::Shell => self.shell_tool(source, arguments, place, &scope)?,
            Tool::File(action) => self.file_tool(source, name, action, arguments, span, &scope)?,
            Tool::Patch => self.patch_tool(source, name, arguments, place, &scope)?,
            Tool::GetEnv | Tool::FinalAnswer | Tool::Inert => self.push_label(StepKind::Inert, name, place)?,
            _ => self.unknown_tool(source, name, arguments, place, &scope)?,
        }
        self.note_call(tool, arguments, first);
        Ok(())
    }

    fn shell_tool(&mut self, source: Source<'_>, arguments: &Node<'_>, place: Span, scope: &Scope) -> Result<()> {
        if !arguments.is_map() {
            return self.step(source, arguments, scope);
        }
        if running_entries(arguments).next().is_some() {
            source.only(command_entries(arguments).chain(arguments.named(&["code"])))?;
        } else if let Some(entry) = source.only(arguments.named(&["code", "input", "args"]))? {
            let scope = self.scope_of(source, arguments, scope, true)?;
            return self.step(source, &entry.node, &scope);
        } else if arguments.get("restart").and_then(Node::boolean) == Some(true) {
            self.push_label(StepKind::Inert, "restart the shell", place)?;
            self.starts_afresh = true;
            return Ok(());
        }
        self.step(source, arguments, scope)
    }

    fn patch_tool(
        &mut self,
        source: Source<'_>,
        name: &str,
        arguments: &Node<'_>,
        place: Span,
        scope: &Scope,
    ) -> Result<()> {
        let text = arguments
            .string()
            .or_else(|| ["input", "patch", "command"].iter().find_map(|key| arguments.string_at(key)));
        let Some(files) = text.and_then(patched_files).filter(|files| !files.is_empty()) else {
            return self.push_label(StepKind::UnknownTool { name: name.to_owned() }, name, place);
        };
        let mut shell = Equivalent { map: TextMap::starting_at(place.start), ..Equivalent::default() };
        for (index, (path, is_removed)) in files.into_iter().enumerate() {
            shell.words(if index == 0 { "" } else { "; " });
            // What the file then holds is not followed.
            shell.words(if is_removed { "rm -- " } else { "printf %s \"$text\" >> " });
            shell.path(path, Span::at(place.start));
        }
        let step = Step {
            kind: StepKind::Tool { name: name.to_owned() },
            text: shell.text,
            map: shell.map,
            ..Step::default()
        };
        self.push_command(source, step, scope, Holder::default)
    }

    fn file_tool(
        &mut self,
        source: Source<'_>,
        name: &str,
        action: FileAction,
        arguments: &Node<'_>,
        span: Span,
        scope: &Scope,
    ) -> Result<()> {
        let place = source.input_span(span);
        let lacks = |what: &str| source.fault(span.start, format!("this call of {} has no `{what}`", cite(name)));
        let mut argument = |keys| -> Result<Option<(String, Span)>> {
            let Some(entry) = source.only(arguments.named(keys))? else { return Ok(None) };
            let text = match entry.node.scalar() {
                None if keys == CONTENT_KEYS => entry.node.span.of(source.text).to_owned(),
                _ => self.field_text(source, entry, scope)?,
            };
            Ok(Some((text, source.input_span(entry.node.span))))
        };
        let (path, path_span) = match (argument(PATH_KEYS)?, arguments.string()) {
            (Some(path), _) => path,
            (None, Some(path)) if !path.is_empty() => (path.to_owned(), source.input_span(arguments.span)),
            (None, _) if action == FileAction::List => (".".to_owned(), place),
            // Behind a proxy it may be the tool of a store that knows its files by id.
            (None, _) if name.to_ascii_lowercase().contains("file") && !self.options.relays_calls => {
                return Err(lacks("path"));
            }
            // A name such as `read` or `replace` is then some other tool's.
            (None, _) => return self.unknown_tool(source, name, arguments, place, scope),
        };
        let is_set = |key| arguments.get(key).and_then(Node::boolean) == Some(true);
        let mut shell = Equivalent { map: TextMap::starting_at(path_span.start), ..Equivalent::default() };
        match action {
            FileAction::Write | FileAction::Edit => {
                let (content, content_span) = match argument(CONTENT_KEYS)? {
                    Some(content) => content,
                    None if action == FileAction::Edit => (new_text(arguments).join("\n"), path_span),
                    None if arguments.string_at("diff").is_some() => {
                        let diff = arguments.string_at("diff").unwrap_or_default();
                        let added = diff.lines().map(|line| format!("{}\n", line.strip_prefix('+').unwrap_or(line)));
                        (added.collect(), path_span)
                    }
                    None if spells_any(name, &["create_file"]) => (String::new(), path_span),
                    None => return Err(lacks("content")),
                };
                let appends = is_set("append") || matches!(arguments.string_at("mode"), Some("a" | "append"));
                shell.words("printf %s ");
                shell.value(&quote(&content), content_span);
                shell.words(if appends || action == FileAction::Edit { " >> " } else { " > " });
            }
            FileAction::Read => shell.words("cat -- "),
            FileAction::List => shell.words("ls -- "),
            FileAction::Delete if !is_set("recursive") => shell.words("rm -- "),
            FileAction::Delete | FileAction::DeleteTree => shell.words("rm -r -- "),
            FileAction::MakeDirectory => shell.words("mkdir -p -- "),
            FileAction::Move => shell.words("mv -- "),
            FileAction::Copy => shell.words("cp -- "),
        }
        shell.path(&path, path_span);
        if matches!(action, FileAction::Move | FileAction::Copy) {
            let (destination, destination_span) = argument(DESTINATION_KEYS)?.ok_or_else(|| lacks("destination"))?;
            shell.words(" ");
            shell.path(&destination, destination_span);
        }
        let kind = StepKind::Tool { name: name.to_owned() };
        self.push_command(
            source,
            Step { kind, text: shell.text, map: shell.map, ..Step::default() },
            scope,
            Holder::default,
        )
    }
}

/// Servers of databases, browsers and much else also name a tool `run` or `execute`. A proxy must let those work.
fn is_another_tool(name: &str, arguments: &Node<'_>, options: &Options) -> bool {
    let (vague_names, keys): (&[&str], &[&str]) = match options.relays_calls {
        true => (&["run", "execute", "exec", "command", "cmd"], &[]),
        false => (&["run", "execute"], &["code", "input", "args"]),
    };
    spells_any(own_name(name), vague_names)
        && !options.names_shell_tool(name)
        && (options.relays_calls || !arguments.entries().is_empty())
        && running_entries(arguments).chain(arguments.named(keys)).next().is_none()
}

/// All the text that an edit puts into a file.
fn new_text<'n>(arguments: &'n Node<'_>) -> Vec<&'n str> {
    let edits = arguments.get("edits").map(Node::items).unwrap_or_default();
    let entries = std::iter::once(arguments).chain(edits).flat_map(|edit| edit.named(NEW_TEXT_KEYS));
    entries.filter_map(|entry| entry.node.scalar()).collect()
}
