//! What rule examples cannot show: one command under several targets, and repairs that must be refused.

use crate::check_steps;

#[test]
fn an_install_is_put_in_the_targets_terms() {
    for (target, written, repaired) in [
        ("alpine", "apt-get install -y build-essential curl", "apk add build-base curl"),
        ("arch", "sudo apt install -y python3-pip", "sudo pacman -S --noconfirm --needed python-pip"),
        ("suse", "apt-get install -y libssl-dev", "zypper -n install libopenssl-devel"),
        ("centos:7", "dnf install -y git", "yum install -y git"),
        ("fedora", "apt-get install -y ifconfig", "dnf install -y net-tools"),
        (
            "debian:12",
            "sudo yum install -y epel-release httpd",
            "sudo apt-get update && sudo apt-get install -y apache2",
        ),
        ("fedora", "apt-get install -y apt-transport-https curl", "dnf install -y curl"),
        ("fedora", "apt-get install -y pm2", "dnf install -y npm && npm install -g pm2"),
        ("ubuntu", "yum groupinstall -y 'Development Tools'", "apt-get update && apt-get install -y build-essential"),
        ("ubuntu:18.04", "apt-get install -y python-requests", "apt-get install -y python-requests"),
        ("debian:12", "apt-get install -y mysql-server", "apt-get install -y default-mysql-server"),
        ("ubuntu:24.04", "apt-get install -y mysql-server", "apt-get install -y mysql-server"),
        ("ubuntu:22.04", "apt-get install -y netcat", "apt-get install -y netcat"),
    ] {
        assert_eq!(check_steps(Some(target), &[written]).commands, [repaired], "{target}: {written}");
    }
}

#[test]
fn an_unsure_repair_is_refused() {
    for (target, written) in [
        (Some("rocky:9"), "apt-get install -y htop"),
        (Some("fedora"), "apt-get remove -y python3-venv"),
        (Some("fedora"), "apt-get install -y git=1:2.39.5"),
        (None, "for name in df tree; do apt-get install -y $name && $name --version; done"),
        (None, "echo df tree | xargs apt-get install -y"),
    ] {
        assert_eq!(check_steps(target, &[written]).verdict, "deny", "{written}");
    }
}

#[test]
fn a_list_keeps_its_shape() {
    let report = check_steps(None, &["apt-get install -y \\\n  df \\\n  tree \\\n  du"]);
    assert_eq!(report.commands, ["apt-get install -y \\\n  tree"]);
}

#[test]
fn an_unknown_name_needs_a_target() {
    assert!(check_steps(None, &["apt-get install -y disk-tree-viewer"]).findings.is_empty());
}
