//! Whatever happens to `--fix`, a file holds all of its old text or all of the new.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, Stdio};

use crate::support::{PLANLINT, Ran, Scratch};

const NOBODY: u32 = 65534;

/// A plan and its repair, padded so that writing takes several blocks.
fn plans(padding: usize) -> [String; 2] {
    ["apt-get install -y df jq", "apt-get install -y jq"].map(|step| format!("[\"{step}\"]{}", "\n".repeat(padding)))
}

fn names_in(scratch: &Scratch, folder: &str) -> Vec<String> {
    let entries = fs::read_dir(scratch.path(folder)).unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

fn set_mode(scratch: &Scratch, name: &str, mode: u32) {
    fs::set_permissions(scratch.path(name), Permissions::from_mode(mode)).unwrap();
}

/// Permissions do not hold root back, so root runs a copy of the program as another user.
fn fix_as_a_plain_user(scratch: &Scratch, file: &str) -> Ran {
    if !rustix::process::geteuid().is_root() {
        return scratch.run_limited(&[PLANLINT, "--fix", file], "");
    }
    let copy = scratch.path("../planlint");
    // A file that this process had open for writing could still be open in another test's child, and not start.
    assert!(Command::new("cp").arg(PLANLINT).arg(&copy).status().unwrap().success());
    set_mode(scratch, "../", 0o755);
    set_mode(scratch, "../planlint", 0o755);
    let mut command = scratch.limited(":", &[copy.to_str().unwrap(), "--fix", file]);
    Ran::of(command.env("HOME", "/nonexistent").uid(NOBODY).gid(NOBODY))
}

fn assert_says_unchanged(ran: &Ran) {
    assert!(ran.code() == 2 && ran.err.contains("the file is unchanged"), "{}", ran.summary());
}

#[test]
fn a_kill_half_way_through_the_write_loses_nothing() {
    let (scratch, [old, new]) = (Scratch::without_shell(), plans(8192));
    scratch.write("a.plan.json", &old);
    let killed = Ran::of(&mut scratch.limited("ulimit -f 2", &[PLANLINT, "--fix", "a.plan.json"]));
    assert_eq!(killed.status.signal(), Some(libc::SIGXFSZ), "{}", killed.summary());
    assert!(scratch.read("a.plan.json") == old);

    // What the killed one left behind is not taken for a plan.
    let again = scratch.run_limited(&[PLANLINT, "--fix", "."], "");
    assert_eq!(again.code(), 0, "{}", again.summary());
    assert!(scratch.read("a.plan.json") == new);
}

#[test]
fn a_kill_among_many_files_leaves_each_whole() {
    let (scratch, [old, new]) = (Scratch::without_shell(), plans(20_000));
    let names: Vec<String> = (10..50).map(|number| format!("{number}.plan.json")).collect();
    names.iter().for_each(|name| drop(scratch.write(name, &old)));
    let mut fixing = scratch.limited(":", &[PLANLINT, "--fix", "."]);
    let mut child = fixing.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    while scratch.read(&names[5]) == old && child.try_wait().unwrap().is_none() {
        std::thread::yield_now();
    }
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(scratch.read(&names[5]) == new);
    assert!(names.iter().map(|name| scratch.read(name)).all(|text| text == old || text == new));
}

#[test]
fn a_write_with_no_room_loses_nothing() {
    let (scratch, [old, _]) = (Scratch::without_shell(), plans(8192));
    scratch.write("a.json", &old);
    for blocks in [0, 2] {
        let no_room = format!("trap '' XFSZ && ulimit -f {blocks}");
        assert_says_unchanged(&Ran::of(&mut scratch.limited(&no_room, &[PLANLINT, "--fix", "a.json"])));
        assert!(scratch.read("a.json") == old);
        assert_eq!(names_in(&scratch, ""), ["a.json"]);
    }
}

#[test]
#[ignore = "needs leave to mount a file system in a namespace of its own"]
fn a_full_disk_loses_nothing() {
    let (scratch, [old, _]) = (Scratch::without_shell(), plans(40_000));
    scratch.write("old", &old);
    let script = "mkdir disk && mount -t tmpfs -o size=64k none disk && cp old disk/a.json || exit 99
        \"$0\" --fix disk/a.json; status=$?; cp -a disk after; exit $status";
    let ran = scratch.run_limited(&["unshare", "--map-root-user", "--mount", "sh", "-c", script, PLANLINT], "");
    assert_says_unchanged(&ran);
    assert!(ran.err.contains("No space left"), "{}", ran.summary());
    assert!(scratch.read("after/a.json") == old);
    assert_eq!(names_in(&scratch, "after"), ["a.json"]);
}

#[test]
fn a_read_only_folder_or_file_stays_as_it_is() {
    let [old, _] = plans(0);
    for (folder_mode, file_mode, name) in
        [(0o555, 0o666, "d/a.json"), (0o555, 0o666, "link.json"), (0o777, 0o444, "d/a.json")]
    {
        let scratch = Scratch::without_shell();
        scratch.write("d/a.json", &old);
        symlink("d/a.json", scratch.path("link.json")).unwrap();
        set_mode(&scratch, "", 0o777);
        set_mode(&scratch, "d/a.json", file_mode);
        set_mode(&scratch, "d", folder_mode);
        let ran = fix_as_a_plain_user(&scratch, name);
        set_mode(&scratch, "d", 0o755);
        assert_says_unchanged(&ran);
        assert_eq!(scratch.read("d/a.json"), old);
        assert_eq!(names_in(&scratch, "d"), ["a.json"]);
        assert!(scratch.path("link.json").is_symlink());
    }
}

#[test]
fn links_stay_links_and_their_file_is_repaired_once() {
    let (scratch, [old, new]) = (Scratch::without_shell(), plans(0));
    scratch.write("../elsewhere/a.json", old);
    let links = [("d", "../elsewhere"), ("near.json", "d/a.json"), ("far.json", "near.json")];
    links.iter().for_each(|(link, target)| symlink(target, scratch.path(link)).unwrap());
    let ran = scratch.run_limited(&[PLANLINT, "--fix", "far.json", "near.json", "d/a.json"], "");
    assert_eq!(ran.code(), 0, "{}", ran.summary());
    assert_eq!(scratch.read("../elsewhere/a.json"), new);
    assert_eq!(names_in(&scratch, "../elsewhere"), ["a.json"]);
    assert!(links.iter().all(|(link, target)| fs::read_link(scratch.path(link)).unwrap().as_os_str() == *target));
}

#[test]
fn a_link_to_nowhere_is_an_error_and_stays() {
    let scratch = Scratch::without_shell();
    for (link, target) in [("dangling.json", "missing.json"), ("circle.json", "circle.json")] {
        symlink(target, scratch.path("").join(link)).unwrap();
        let ran = scratch.run_limited(&[PLANLINT, "--fix", link], "");
        assert!(ran.code() == 2 && ran.err.contains(link), "{}", ran.summary());
        assert!(scratch.path("").join(link).is_symlink());
    }
    assert_eq!(names_in(&scratch, ""), ["circle.json", "dangling.json"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_repaired_file_keeps_its_access_list() {
    use rustix::fs::{XattrFlags, getxattr, setxattr};
    const NAME: &str = "system.posix_acl_access";

    // Version 2; then tag, permissions and id for the owner, one named user, the group, the mask and others.
    let entries: [(u16, u16, u32); 5] =
        [(1, 6, u32::MAX), (2, 6, NOBODY), (4, 0, u32::MAX), (16, 6, u32::MAX), (32, 0, u32::MAX)];
    let entries =
        entries.map(|(tag, allowed, id)| [&tag.to_le_bytes()[..], &allowed.to_le_bytes(), &id.to_le_bytes()].concat());
    let list = [2_u32.to_le_bytes().to_vec(), entries.concat()].concat();
    let (scratch, [old, new]) = (Scratch::without_shell(), plans(0));
    let path = scratch.write("a.json", old);
    match setxattr(&path, NAME, &list, XattrFlags::empty()) {
        Err(rustix::io::Errno::NOTSUP) => return eprintln!("skipped: this file system has no access lists"),
        set => set.unwrap(),
    }
    scratch.run_limited(&[PLANLINT, "--fix", "a.json"], "");
    let mut kept = [0; 64];
    let length = getxattr(&path, NAME, &mut kept[..]).unwrap();
    assert_eq!((scratch.read("a.json"), &kept[..length]), (new, &list[..]));
}
