use crate::assert_outcomes;

const DEBIAN: [&str; 2] = ["--target", "debian:12"];

#[test]
fn later_users_follow_packages_into_the_new_environment() {
    assert_outcomes(
        &DEBIAN,
        r#"
        pip3 install virtualenv ¦ virtualenv v ¦ virtualenv w
        => python3 -m venv .venv && .venv/bin/pip3 install virtualenv ¦ .venv/bin/virtualenv v ¦ .venv/bin/virtualenv w
        pip3 install uv ¦ uv venv ¦ uv pip install rich
        => python3 -m venv .venv-tools && .venv-tools/bin/pip3 install uv ¦ .venv-tools/bin/uv venv ¦ .venv-tools/bin/uv pip install rich
        pip3 install flask ¦ ./app.py ¦ make test ¦ bash run.sh ¦ ls
        => python3 -m venv .venv && .venv/bin/pip3 install flask ¦ PATH="$PWD/.venv/bin:$PATH" ./app.py ¦ PATH="$PWD/.venv/bin:$PATH" make test ¦ PATH="$PWD/.venv/bin:$PATH" bash run.sh ¦ ls
        pip3 install --user awscli ¦ ~/.local/bin/aws --version ¦ which aws
        => python3 -m venv .venv && .venv/bin/pip3 install awscli ¦ .venv/bin/aws --version ¦ PATH="$PWD/.venv/bin:$PATH" which aws
        pip3 install pyyaml ¦ pip3 list ¦ python3 -c 'import yaml' ¦ /usr/bin/python3 a.py
        => python3 -m venv .venv && .venv/bin/pip3 install pyyaml ¦ .venv/bin/pip3 list ¦ .venv/bin/python3 -c 'import yaml' ¦ .venv/bin/python3 a.py
        sudo pip3 install flask ¦ sudo ./app.py
        => python3 -m venv .venv && sudo .venv/bin/pip3 install flask ¦ sudo env PATH="$PWD/.venv/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin" ./app.py
        pip3 install flask ¦ cd /srv ¦ python3 a.py ¦ make
        => python3 -m venv .venv && .venv/bin/pip3 install flask ¦ (cd /srv && "$OLDPWD/.venv/bin/python3" a.py) ¦ (cd /srv && PATH="$OLDPWD/.venv/bin:$PATH" make)
    "#,
    );
}

#[test]
fn the_new_environment_is_in_the_home_directory_where_a_kept_cd_leaves_no_way_back() {
    assert_outcomes(
        &["--target", "debian:12", "--executor", "aoss"],
        r#"
        pip3 install flask ¦ cd /srv ¦ python3 a.py ¦ make
        => python3 -m venv ~/.venv-tools && ~/.venv-tools/bin/pip3 install flask ¦ cd /srv ¦ ~/.venv-tools/bin/python3 a.py ¦ PATH="$HOME/.venv-tools/bin:$PATH" make
    "#,
    );
}

#[test]
fn the_new_environment_can_be_made() {
    assert_outcomes(
        &["--target", "ubuntu:24.04"],
        r#"
        sudo apt install -y python3 ¦ pip install rich
        => sudo apt install -y python3 python3-venv ¦ python3 -m venv .venv && .venv/bin/pip install rich
        cd /opt/app ¦ sudo pip3 install -r r.txt
        => (cd /opt/app && sudo python3 -m venv .venv && sudo .venv/bin/pip3 install -r r.txt)
        cd /opt/app ¦ sudo -u app python3 -m pip install -r r.txt
        => (cd /opt/app && sudo -u app python3 -m venv .venv && sudo -u app .venv/bin/python3 -m pip install -r r.txt)
        cd /opt/app ¦ sudo pip3 install -r r.txt ¦ pip3 install -r s.txt
        => deny
    "#,
    );
}
