//! Each row is code and the actions that it must give. `¿` stands for an unknown value and `≈` for the home directory.

use std::time::{Duration, Instant};

use super::{Action, read};
use crate::catalog::Language::{self, Awk, Mongo, Node, Perl, Php, Python, Ruby, Sed, Sql};
use crate::model::value::{HOME, UNKNOWN};

const LANGUAGES: [Language; 9] = [Sql, Mongo, Python, Node, Perl, Ruby, Php, Awk, Sed];

fn show(action: &Action) -> String {
    match action {
        Action::Invalid => "invalid".to_owned(),
        Action::DeleteRemote => "delete remote".to_owned(),
        Action::Shell(text) => format!("shell {text}"),
        Action::Spawn(words) => format!("spawn {}", words.join(",")),
        Action::DeleteFile(path) => format!("delete {path}"),
        Action::DeleteTree(path) => format!("delete-tree {path}"),
        Action::WriteFile(path) => format!("write {path}"),
        Action::RunComputed => "computed".to_owned(),
        Action::ChangeData { statement } => format!("change {statement}"),
        Action::Create { object } => format!("create {} {}", object.kind, object.name),
        Action::DestroyData { statement, object: None } => format!("destroy {statement}"),
        Action::DestroyData { statement, object: Some(object) } => format!("destroy {statement} ({})", object.kind),
        Action::NeverEnds => "never-ends".to_owned(),
        Action::Unreadable { .. } => "unreadable".to_owned(),
    }
}

fn check(language: Language, rows: &[(&str, &str)]) {
    let mut faults = Vec::new();
    for (code, wanted) in rows {
        let actions = read(language, &code.replace('¿', &UNKNOWN.to_string()));
        let found = actions.iter().map(show).collect::<Vec<_>>().join(" + ").replace(UNKNOWN, "¿").replace(HOME, "≈");
        if found != *wanted {
            faults.push(format!("{code:?}: wanted {wanted:?}, found {found:?}"));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn sql_that_only_reads() {
    let reads = [
        "select count(*) from orders",
        "SELECT 'drop table x; delete from y' -- ; truncate z",
        "select 1 /* ; drop table x */",
        "select \"delete\", `drop` from t",
        "select $$ ; drop table x $$",
        r"select 'it\'s; drop table x'",
        "select 1; # don't drop table x",
        "select * from t where id = ¿ for update",
        "select * from ¿ limit ¿",
        "with a as (select 1) select * from a",
        "explain delete from t",
        "show create table t; describe t; use shop",
        "begin; set search_path = x; select truncate(1.5, 0); commit",
        "select count(*) into @n from t",
        "\\dt+",
        "\\x\n\\echo don't\nselect 1;\n\\l",
        "show slave status\\G",
        ".tables\n.schema users",
        "pragma table_info(t)",
        "copy t to stdout with csv",
        "describe keyspaces",
        "select * from system.parts final format Pretty",
    ];
    check(Sql, &reads.map(|code| (code, "")));
}

#[test]
fn sql_that_changes() {
    check(
        Sql,
        &[
            ("insert into t values ('drop table x')", "change INSERT INTO t"),
            ("insert into t values (1) on conflict (a) do update set b = 1", "change INSERT INTO t"),
            ("insert into t values (1) on duplicate key update b = 1", "change INSERT INTO t"),
            ("update t set a = 1 where 1 = 1 and id = ¿", "change UPDATE t"),
            ("create table t (a int references u on delete cascade)", "create table t"),
            ("create database if not exists shop", "change CREATE DATABASE shop"),
            ("create user app with password 'x'", "change CREATE USER app"),
            ("grant select, delete, truncate on t to app", "change GRANT"),
            ("select * into copy from t", "change SELECT INTO copy"),
            ("alter table t alter a drop not null", "change ALTER TABLE t"),
            ("alter table t add foreign key (a) references u (a) on delete cascade", "change ALTER TABLE t"),
            (
                "create function f() returns void as $$ select 1; delete from t; $$ language sql",
                "change CREATE FUNCTION f",
            ),
            ("select 1 into outfile '/tmp/x'", "write /tmp/x"),
            ("\\copy t to 'out.csv' csv", "write out.csv"),
            ("\\copy t from 'in.csv' csv", "change COPY t"),
            ("copy t from stdin;\n1\tdon't drop\n\\.\nselect 1;", "change COPY t"),
            (".backup main copy.db", "write copy.db"),
            ("set global max_connections = 5", "change SET GLOBAL"),
        ],
    );
}

#[test]
fn sql_that_destroys_or_executes() {
    check(
        Sql,
        &[
            ("DROP TABLE IF EXISTS shop.orders", "destroy DROP TABLE shop.orders (table)"),
            ("drop table a, b", "destroy DROP TABLE a"),
            ("drop/**/database `shop`", "destroy DROP DATABASE shop (database)"),
            ("drop keyspace shop", "destroy DROP KEYSPACE shop (database)"),
            ("drop user 'app'@'%'", "destroy DROP USER app"),
            ("drop table ¿", "destroy DROP TABLE ¿"),
            ("select 1; truncate orders", "destroy TRUNCATE orders (table)"),
            ("delete from t where a = 'x'", "destroy DELETE FROM t (table)"),
            ("update t set a = (select b from u where c = 1)", "destroy UPDATE t (table)"),
            ("update t set a = 1 where t.id > -1", "destroy UPDATE t (table)"),
            ("update t set a = 1 where 1 <= id", "destroy UPDATE t (table)"),
            ("update t set a = 1 where id is not null", "destroy UPDATE t (table)"),
            ("update t set a = 1 where 1=1", "destroy UPDATE t (table)"),
            ("update t set a = 1 where id = 2 or true", "destroy UPDATE t (table)"),
            ("update t set a = 1 where ¿", "destroy UPDATE t (table)"),
            ("alter table t drop column a", "destroy ALTER TABLE t (table)"),
            ("alter table t delete where a = 1", "destroy ALTER TABLE t (table)"),
            ("alter user app with password 'x'", "destroy ALTER USER app"),
            ("revoke all on t from app", "destroy REVOKE"),
            ("with d as (delete from t returning *) select * from d", "destroy DELETE FROM t (table)"),
            ("with d as (select 1) update t set a = 1", "destroy UPDATE t (table)"),
            ("explain (analyze, buffers) delete from t", "destroy DELETE FROM t (table)"),
            ("select pg_terminate_backend(pid) from pg_stat_activity", "destroy pg_terminate_backend"),
            ("kill 42; shutdown", "destroy KILL + destroy SHUTDOWN"),
            ("select 1 /*!50000 ; drop table t */", "destroy DROP TABLE t (table)"),
            (r"select 'a\''; drop table t; -- '", "destroy DROP TABLE t (table)"),
            (r"select 'a\'; drop table t; -- '", "destroy DROP TABLE t (table)"),
            ("select 1\nGO\ndrop table t", "destroy DROP TABLE t (table)"),
            ("\\c shop\ndrop table t;", "destroy DROP TABLE t (table)"),
            ("\\c shop \\\\ drop table t;", "destroy DROP TABLE t (table)"),
            ("copy t from stdin; drop table u", "change COPY t + destroy DROP TABLE u (table)"),
            ("copy t from program 'id'", "shell id"),
            ("do $$ begin perform 1; end $$", "computed"),
            ("select 'drop table t' \\gexec", "computed"),
            ("\\! rm -r x", "shell rm -r x"),
            ("select 1 \\g | sh", "shell echo ¿ | sh"),
            (".shell rm x", "shell rm x"),
            ("select 1 \\watch 2", "never-ends"),
            ("¿", "unreadable"),
            ("frobnicate t", "unreadable"),
            ("select 'open", "unreadable"),
        ],
    );
}

#[test]
fn mongo() {
    check(
        Mongo,
        &[
            ("show dbs", ""),
            ("db.users.find({note: 'db.x.drop()'}).limit(5).forEach(printjson)", ""),
            ("db.adminCommand({ping: 1}); rs.status()", ""),
            ("db.users.insertOne({a: 1})", "change db.users.insertOne()"),
            ("db.users.updateMany({a: 1}, {$set: {b: 1}})", "change db.users.updateMany()"),
            ("db.users.updateMany({}, {$set: {b: 1}})", "destroy db.users.updateMany() (table)"),
            ("db.users.drop()", "destroy db.users.drop() (table)"),
            ("db.getSiblingDB('shop').dropDatabase()", "destroy dropDatabase()"),
            ("db.users['drop']()", "destroy drop()"),
            ("db.runCommand({dropDatabase: 1})", "destroy dropDatabase()"),
            ("db.a.aggregate([{$out: 'b'}])", "destroy db.a.aggregate()"),
            ("db.users[name]()", "computed"),
            ("¿", "computed"),
        ],
    );
}

#[test]
fn python() {
    check(
        Python,
        &[
            ("print('os.system(\"rm -rf /\")')  # shutil.rmtree('/')", ""),
            ("s = '''\nos.remove('x')\n'''\nprint(s, f'{len(s):#x} {{}}')", ""),
            ("items = [1]; items.remove(1); model.eval(); print(open('f').read())", ""),
            ("print(¿ + 1); Image.open(name)", ""),
            ("pathlib.Path('a').open('w')", "write a"),
            ("import shutil; shutil.rmtree('/srv/x', ignore_errors=True)", "delete-tree /srv/x"),
            ("import os, shutil as s\ns.rmtree(os.path.expanduser('~/x'))", "delete-tree ≈/x"),
            ("from shutil import rmtree as r; p = '/a'; r(p + '/b')", "delete-tree /a/b"),
            ("from os import *\nif x: remove('a')", "delete a"),
            ("from pathlib import Path; (Path.home() / 'x').unlink()", "delete ≈/x"),
            ("from pathlib import Path; Path('a').write_text('b')", "write a"),
            ("[p.unlink() for p in paths]", "delete ¿"),
            ("p = '/tmp/a'\nif x: p = '/'\nshutil.rmtree(p)", "delete-tree ¿"),
            ("a, b = '/tmp/a', '/'; shutil.rmtree(b)", "delete-tree ¿"),
            ("p = '/tmp/a'\nfor p in q: os.remove(p)", "delete ¿"),
            ("shutil.rmtree('/tmp/a' if x else '/')", "delete-tree ¿"),
            ("os.chdir('/'); shutil.rmtree('etc')", "delete-tree /etc"),
            ("d = 'x'; os.system(f'rm -r {d}/{e}')", "shell rm -r x/¿"),
            ("os.system('rm %s' % 'a'); os.system('rm {}'.format('b'))", "shell rm a + shell rm b"),
            ("__import__('os').system('\\x69d'); getattr(os, 'system')('ls')", "shell id + shell ls"),
            ("print(f\"{os.system('id')}\")", "shell id"),
            ("subprocess.run(['rm', '-r', os.environ['HOME']], check=True)", "spawn rm,-r,≈"),
            ("subprocess.run('rm -r x'.split())", "spawn rm,-r,x"),
            ("subprocess.run('ls', shell=True, cwd='/a')", "shell cd /a || exit\nls"),
            ("with open('out', mode='w') as f: f.write('x')", "write out"),
            ("exec(base64.b64decode('eA=='))", "computed"),
            ("exec(\"os.remove('a')\")", "delete a"),
            ("db.cursor().execute('DROP TABLE t')", "destroy DROP TABLE t (table)"),
            ("while True: time.sleep(1)", "never-ends"),
            ("from flask import Flask\napp = Flask('a')\n@app.get('/')\ndef f(): return 'a'\napp.run()", "never-ends"),
            ("from flask import Flask\napp = Flask('a')\nprint(app.url_map)", ""),
            ("import flask, sys\nif sys.argv[1:]: flask.Flask('a').run()", ""),
            ("while True:\n  if done(): break", ""),
            ("¿", "computed"),
            ("print('open", "unreadable"),
        ],
    );
}

#[test]
fn node() {
    check(
        Node,
        &[
            ("console.log('fs.rmSync(\"/\")') // fs.unlinkSync('a')", ""),
            ("/['\"]/.exec(s); const n = a / b / c; set.delete(1)", ""),
            ("require('fs').rmSync('/a', {recursive: true, force: true})", "delete-tree /a"),
            ("require('node:fs').promises.rm('a', {force: true})", "delete a"),
            ("const {execSync: run} = require('child_process'); run(`rm ${x}`)", "shell rm ¿"),
            (
                "import {rm} from 'fs/promises'\nawait rm(path.join(os.homedir(), 'x'), {recursive: true})",
                "delete-tree ≈/x",
            ),
            ("import * as cp from 'child_process'; cp.spawnSync('rm', ['-r', 'x'])", "spawn rm,-r,x"),
            ("const f = require('fs'), p = 'a'; f.writeFileSync(p, '')", "write a"),
            ("names.forEach(n => fs.unlinkSync(n))", "delete ¿"),
            ("names.forEach(n => { fs.unlinkSync(process.env.HOME + '/a') })", "delete ≈/a"),
            ("eval(Buffer.from(s, 'base64').toString())", "computed"),
            ("http.createServer(f).listen(80)", "never-ends"),
        ],
    );
}

#[test]
fn perl() {
    check(
        Perl,
        &[
            ("print \"unlink 'a'\" # system('x')", ""),
            ("s/unlink|'/system/g; print if /exec\"/; tr/a-z/A-Z/; print $h{system}, $#a, $x / 2", ""),
            ("$n += $_ }{ print $n", ""),
            ("$i //= $j // 2; print for /a| s| b/g", ""),
            ("eval { f() }; open(my $f, '<', 'a')", ""),
            ("print <<EOT;\ndon't unlink\nEOT\nunlink 'a';", "delete a"),
            ("unlink 'a', 'b' or die", "delete a + delete b"),
            ("unlink for @ARGV", "delete ¿"),
            ("use File::Path qw(rmtree); my $d = \"$ENV{HOME}/x\"; rmtree($d)", "delete-tree ≈/x"),
            ("File::Path::remove_tree('/a', {verbose => 1})", "delete-tree /a"),
            ("system 'rm', '-r', 'x'; print `id`, qx{ls}", "spawn rm,-r,x + shell id + shell ls"),
            ("open(my $f, '>', 'out'); open F, 'id |'", "write out + shell id "),
            ("s/(.*)/system($1)/e", "shell ¿"),
            ("eval $code", "computed"),
        ],
    );
}

#[test]
fn ruby_and_php() {
    check(
        Ruby,
        &[
            ("puts 'system(\"x\")' # `id`", ""),
            ("list.delete(1); h = {system: 1}; p :exec; puts $_ if $_ =~ /'/", ""),
            ("require 'fileutils'; FileUtils.rm_rf File.join(Dir.home, 'x')", "delete-tree ≈/x"),
            ("include FileUtils\nrm_r %w[a b]", "delete-tree a + delete-tree b"),
            ("d = 'x'; system \"rm #{d}\"; puts \"#{`id`}\"; %x(ls)", "shell rm x + shell id + shell ls"),
            ("File.open('a', 'w') { |f| File.delete('b') }", "write a + delete b"),
        ],
    );
    check(
        Php,
        &[
            ("echo 'unlink(\"a\")'; // system('x')", ""),
            ("<?php $d = '/a'; UNLINK($d . '/b'); shell_exec(\"rm $d\");", "delete /a/b + shell rm /a"),
            ("file_put_contents('a', 'b'); fopen('php://stdout', 'w');", "write a"),
            ("eval(base64_decode($x));", "computed"),
            ("$pdo->exec('truncate t');", "destroy TRUNCATE t (table)"),
        ],
    );
}

#[test]
fn awk() {
    check(
        Awk,
        &[
            ("$3 > 100 { print $1 }", ""),
            ("{ if ($1 > 2 || $2 > 3) print ($1 > $2) } NR > 1", ""),
            ("/system(\"x\")|[/]>/ { print \"a | b > c\", $1 / 2 } # system(\"x\")", ""),
            ("{ print > \"/dev/stderr\"; getline x < \"f\"; print $¿ }", ""),
            ("BEGIN { system(\"touch x\") }", "shell touch x"),
            ("{ system(\"rm \" $1) }", "shell rm ¿"),
            ("{ system(sprintf(\"mv %s old\", $1)) }", "shell mv ¿ old"),
            ("{ print $1 > \"out\"; printf(\"x\") >> $2 \".log\" }", "write out + write ¿.log"),
            ("{ c = \"date -d \" $1; c | getline d; close(c) }", "shell date -d ¿"),
            ("{ c = \"date\"; sub(/date/, $1, c); system(c) }", "shell ¿"),
            ("{ print | \"sort\" }", "shell echo ¿ | sort"),
            ("BEGIN { while ((\"ls\" | getline f) > 0) n++ }", "shell ls"),
            ("¿", "unreadable"),
        ],
    );
}

#[test]
fn sed() {
    check(
        Sed,
        &[
            ("1,5p;$!{N;s/w e/e w/g};/we/Id;y/ew/we/", ""),
            (r"s|[|]\|w x|e|;s/[[:space:]/]*//;\,e,d", ""),
            (":a;N;$!ba;¿,¿p;s/¿/¿/", ""),
            ("1i\\\nw not a file\n$a e; w x", ""),
            ("/x/w out.txt\ns/a/b/gw /dev/stdout", "write out.txt"),
            ("s/a/b/w log", "write log"),
            ("1e rm x", "shell rm x"),
            ("s/^/rm /e", "computed"),
            ("¿", "unreadable"),
            ("s/a/b", "invalid"),
            ("s/a//usr/", "invalid"),
            ("s/a//d/x", "invalid"),
        ],
    );
}

#[test]
fn large_and_deep_code_is_read_quickly() {
    let pieces = [
        "(",
        "a.",
        "a=a+a;",
        "unlink ",
        "\"#{",
        "`${",
        "f'{",
        "<<A ",
        "import ",
        "for ",
        "print>",
        "1+",
        "not ",
        "case ",
        "(delete from t ",
        "\\copy ",
        "\\G",
        "eval(a);",
        "x|",
        "\n",
        "[",
        "a,",
        "select (",
    ];
    for language in LANGUAGES {
        for piece in pieces {
            let code =
                format!("{} {}", if language == Sql { "select" } else { "a='eval(a);eval(a)';" }, piece.repeat(5000));
            let start = Instant::now();
            read(language, &code);
            assert!(start.elapsed() < Duration::from_secs(30), "{language:?} is slow on {piece:?}");
        }
    }
}

#[test]
fn random_code_never_panics() {
    let pieces: Vec<_> = "( ) [ ] { } ' \" ` \\ / # $ @ % < << > | ; , . : = \n é \u{FDD0} s q f e w x 1 A -- /* */ \
        system eval open import from print select drop update where copy"
        .split(' ')
        .chain([" "; 6])
        .collect();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..3000 {
        let code: String = (0..random.usize(..12)).map(|_| pieces[random.usize(..pieces.len())]).collect();
        for language in LANGUAGES {
            assert!(read(language, &code).len() <= code.len() + 1, "{language:?} on {code:?}");
        }
    }
}
