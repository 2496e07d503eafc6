//! The MongoDB shell. A call is judged by its method's name, whatever it is called on.

use super::lexer::{Piece, Token, tokenize};
use super::{Action, Object, is_among, script};
use crate::catalog::Language;

const DESTROYING: &str = "drop dropDatabase dropIndex dropIndexes dropSearchIndex dropUser dropAllUsers dropRole \
    dropAllRoles dropAllUsersFromDatabase dropAllRolesFromDatabase dropConnections delete deleteOne deleteMany remove \
    removeOne removeUser findOneAndDelete revokeRolesFromUser revokeRolesFromRole revokePrivilegesFromRole \
    changeUserPassword updateUser shutdownServer shutdown killOp killAllSessions fsyncLock stepDown replSetStepDown \
    reconfig replSetReconfig removeShard convertToCapped emptycapped";

/// Keys of a document that make its call destroy something.
const DESTROYING_KEYS: &str = "$out deleteOne deleteMany remove dropTarget";

/// These begin the names of methods and commands that only read.
const READING_PREFIXES: &str = "find get count list print show is to has current estimated server";

const READING: &str = "aggregate distinct explain stats dbStats collStats dataSize storageSize totalSize \
    totalIndexSize validate version hello hostInfo buildInfo ping status conf config connectionStatus replSetGetStatus \
    usersInfo rolesInfo help auth use connect Mongo limit skip sort project projection pretty hint batchSize maxTimeMS \
    collation allowDiskUse readPref secondaryOk next itcount size close forEach map filter reduce some every includes \
    indexOf join split slice concat push match test replace trim startsWith endsWith padStart padEnd keys values \
    entries stringify parse log error round floor ceil min max now sleep quit exit ObjectId ISODate Date UUID RegExp \
    NumberInt NumberLong NumberDecimal Timestamp Number String if for while switch catch function return";

const MAX_INTERPOLATION_DEPTH: usize = 4;

pub fn read(code: &str) -> Vec<Action> {
    // The shell is Node, so it can also do whatever Node can.
    let mut actions = script::read(&script::NODE, code);
    read_calls(code, 0, &mut actions);
    actions
}

fn read_calls(code: &str, depth: usize, actions: &mut Vec<Action>) {
    if depth > MAX_INTERPOLATION_DEPTH {
        actions.push(Action::unreadable("strings nest too deeply"));
    } else if let Ok(tokens) = tokenize(Language::Node, code) {
        walk(&tokens, depth, actions);
    }
}

fn walk(tokens: &[Token], depth: usize, actions: &mut Vec<Action>) {
    for (at, token) in tokens.iter().enumerate() {
        match token {
            Token::Group(bracket, inner) => {
                if *bracket == '(' {
                    actions.extend(call(tokens.get(..at).unwrap_or_default(), inner));
                }
                walk(inner, depth, actions);
            }
            Token::Text(pieces) => {
                for piece in pieces {
                    if let Piece::Code(code) = piece {
                        read_calls(code, depth + 1, actions);
                    }
                }
            }
            _ => {}
        }
    }
}

fn call(before: &[Token], arguments: &[Token]) -> Option<Action> {
    let (callee, receiver) = before.split_last()?;
    let method = match callee {
        Token::Word(method) => method,
        Token::Group('[', index) => match index.as_slice() {
            [text @ Token::Text(_)] => name(text).unwrap_or("eval"),
            _ => "eval",
        },
        _ => return None,
    };
    let method = match (method, arguments.first()) {
        ("runCommand" | "adminCommand", Some(Token::Group('{', document))) => {
            document.iter().find_map(name).unwrap_or("eval")
        }
        ("runCommand" | "adminCommand", command) => {
            command.filter(|command| matches!(command, Token::Text(_))).and_then(name).unwrap_or("eval")
        }
        _ => method,
    };
    let collection = match receiver {
        [.., Token::Word("db"), Token::Sign("."), Token::Word(collection), Token::Sign(".")] => Some(*collection),
        _ => None,
    };
    let statement = collection.map_or_else(|| format!("{method}()"), |name| format!("db.{name}.{method}()"));
    let takes_keys = is_among(method, "aggregate bulkWrite findAndModify renameCollection");
    let has_no_filter = matches!(arguments.first(), Some(Token::Group('{', filter)) if filter.is_empty());

    if is_among(method, DESTROYING)
        || takes_keys && has_key(arguments, DESTROYING_KEYS)
        || is_among(method, "update updateMany") && has_no_filter
    {
        let object = collection.map(|name| Object { kind: "table", name: name.to_owned() });
        Some(Action::DestroyData { statement, object: object.filter(|_| !takes_keys) })
    } else if method == "eval" {
        Some(Action::RunComputed)
    } else {
        let changes = !only_reads(method) || takes_keys && has_key(arguments, "$merge");
        changes.then_some(Action::ChangeData { statement })
    }
}

fn only_reads(method: &str) -> bool {
    let modifies = method.starts_with("findOneAnd") || method == "findAndModify";
    is_among(method, READING) || !modifies && READING_PREFIXES.split(' ').any(|prefix| method.starts_with(prefix))
}

/// A bare word, or a string without interpolation.
fn name<'a>(token: &'a Token) -> Option<&'a str> {
    match token {
        Token::Word(word) => Some(word),
        Token::Text(pieces) => match pieces.as_slice() {
            [Piece::Literal(text)] => Some(text),
            _ => None,
        },
        _ => None,
    }
}

fn has_key(tokens: &[Token], keys: &str) -> bool {
    let is_key =
        |pair: &[Token]| matches!(pair, [key, Token::Sign(":")] if name(key).is_some_and(|key| is_among(key, keys)));
    tokens.windows(2).any(is_key)
        || tokens.iter().any(|token| matches!(token, Token::Group(_, inner) if has_key(inner, keys)))
}
