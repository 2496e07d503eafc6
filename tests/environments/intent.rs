//! Plans whose nearest repair would do something else than their author meant.

use super::assert_outcomes;

#[test]
fn a_status_is_read_where_it_was_written() {
    assert_outcomes(
        &[],
        "pytest; RC=$? ¦ exit $RC
        => ({ pytest; RC=$?; } && exit $RC)
        make | tee log; RC=${PIPESTATUS[0]} ¦ echo $RC
        => ({ make | tee log; RC=${PIPESTATUS[0]}; } && echo $RC)",
    );
}

#[test]
fn a_way_back_shows_that_a_step_s_own_cd_lasts() {
    assert_outcomes(
        &[],
        "cd app && npm ci ¦ npm test ¦ cd .. ¦ ls
        => cd app && npm ci ¦ (cd app && npm test) ¦ ls
        cd a && make ¦ cd ../b ¦ make
        => cd a && make ¦ (cd b && make)
        cd a && make ¦ cd ../b && make
        => cd a && make ¦ (cd a && cd ../b && make)
        cd a && make ¦ cd ../b && make ¦ rm x
        => cd a && make ¦ (cd a && cd ../b && make) ¦ (cd b && rm x)
        cd a && make ¦ cd .. && make ¦ make install
        => cd a && make ¦ (cd a && cd .. && make) ¦ make install
        cd a && make ¦ cp a/out . ¦ cd ../b && make
        => cd a && make ¦ cp a/out . ¦ cd ../b && make
        pushd a && make ¦ popd ¦ ls
        => pushd a && make ¦ ls
        cd /tmp && ls ¦ tar xf a.tar ¦ cd - ¦ ls
        => cd /tmp && ls ¦ (cd /tmp && tar xf a.tar) ¦ ls
        cd ../a && make ¦ cd ../b && make
        => cd ../a && make ¦ cd ../b && make
        cd /tmp && make ¦ cd ../b && make
        => cd /tmp && make ¦ cd ../b && make",
    );
}

#[test]
fn programs_that_read_the_directory_unasked_get_it() {
    assert_outcomes(
        &[],
        "cd app ¦ conda env create
        => (cd app && conda env create)
        cd app ¦ kubectl kustomize
        => (cd app && kubectl kustomize)",
    );
}

#[test]
fn a_file_is_not_sourced_again_once_it_is_replaced() {
    assert_outcomes(
        &[],
        "source .env ¦ rm .env ¦ ./run $TOKEN
        => (source .env && rm .env && ./run $TOKEN)
        source .env ¦ cp other .env ¦ echo $A
        => (source .env && cp other .env && echo $A)
        source .env ¦ ./a ¦ ./b ¦ rm .env
        => (source .env && ./a) ¦ (source .env && ./b) ¦ rm .env",
    );
}

#[test]
fn tools_that_ask_for_the_active_environment_are_told() {
    assert_outcomes(
        &[],
        r#"conda activate ml ¦ conda env export > e.yml
        => conda env export -n ml > e.yml
        conda activate ml ¦ conda env config vars set A=1
        => conda env config vars set -n ml A=1
        conda activate ml ¦ conda install -y ffmpeg ¦ ffmpeg -version
        => conda install -n ml -y ffmpeg ¦ conda run --no-capture-output -n ml ffmpeg -version
        conda activate ml ¦ conda run python a.py
        => conda run -n ml python a.py
        conda activate ml ¦ echo $CONDA_PREFIX
        => (eval "$(conda shell.posix hook)" && conda activate ml && echo $CONDA_PREFIX)
        . v/bin/activate ¦ pip install maturin ¦ maturin develop
        => v/bin/pip install maturin ¦ VIRTUAL_ENV="$PWD/v" PATH="$PWD/v/bin:$PATH" maturin develop"#,
    );
}

#[test]
fn a_new_environment_sees_the_libraries_that_apt_installed() {
    assert_outcomes(
        &["--target", "debian:12"],
        "apt-get install -y python3-gi ¦ pip install rich
        => apt-get install -y python3-gi ¦ python3 -m venv --system-site-packages .venv && .venv/bin/pip install rich",
    );
}

#[test]
fn a_server_s_output_goes_where_the_plan_looks_for_it() {
    assert_outcomes(
        &[],
        "npm start | tee s.log
        => { { npm start | tee s.log; } </dev/null >/tmp/npm.$$.log 2>&1 & sleep 2; kill -0 $!; }
        nohup ./job & ¦ cat nohup.out
        => nohup ./job >nohup.out 2>&1 & ¦ cat nohup.out
        npm start & ¦ npm test ¦ kill $!
        => ({ npm start >/tmp/npm.$$.log 2>&1 & sleep 2; kill -0 $!; } && npm test && kill $!)",
    );
}

#[test]
fn another_user_s_shell_keeps_the_meaning_of_its_steps() {
    assert_outcomes(
        &[],
        r"su - app ¦ cd /srv && make ¦ export A=1 ¦ ls
        => su - app -c '( cd /srv && make) && export A=1 && ls'
        newgrp docker ¦ source env.sh ¦ docker ps
        => sg docker -c 'bash -c '\''source env.sh && docker ps'\'",
    );
}

#[test]
fn a_repair_reaches_a_carried_command() {
    assert_outcomes(
        &["--executor", "aoss"],
        "python3 -m pydoc os
        => PAGER=cat python3 -m pydoc os
        xargs -a packages apt-get install
        => xargs -a packages apt-get install -y
        apt-get install jq </dev/null
        => apt-get install jq </dev/null",
    );
}

#[test]
fn a_placeholder_may_be_searched_for_and_filled_in() {
    assert_outcomes(
        &[],
        "grep -rn '<your-key>' .
        => grep -rn '<your-key>' .
        sed -i 's/<your-key>/abc/' .env
        => sed -i 's/<your-key>/abc/' .env
        git commit -m 'Fill <your-key> in'
        => git commit -m 'Fill <your-key> in'
        sed -i 's/KEY/<your-key>/' .env
        => deny
        git commit -m '<your message>'
        => deny",
    );
}

#[test]
fn an_environment_is_used_in_the_directory_that_it_was_made_in() {
    assert_outcomes(
        &[],
        "cd app && python3 -m venv v && . v/bin/activate ¦ pip install -r r.txt
        => cd app && python3 -m venv v ¦ (cd app && v/bin/pip install -r r.txt)
        cd app && python3 -m venv v ¦ . v/bin/activate ¦ pip install -e .
        => cd app && python3 -m venv v ¦ (cd app && v/bin/pip install -e .)
        cd app && python3 -m venv v && . v/bin/activate ¦ pip install -r app/r.txt
        => cd app && python3 -m venv v ¦ app/v/bin/pip install -r app/r.txt
        mkdir web ¦ cd app && python3 -m venv v && . v/bin/activate ¦ cd web && ls
        => mkdir web ¦ cd app && python3 -m venv v && . v/bin/activate ¦ cd web && ls",
    );
}

#[test]
fn lines_added_to_bashrc_are_run_although_it_returns_early() {
    assert_outcomes(
        &[],
        r#"echo 'export A=1' >> ~/.bashrc ¦ source ~/.bashrc ¦ make
        => echo 'export A=1' >> ~/.bashrc ¦ (source ~/.bashrc && export A=1 && make)
        echo 'export A=1' >> ~/.bashrc ¦ sed -i s/1/2/ ~/.bashrc ¦ source ~/.bashrc && make
        => echo 'export A=1' >> ~/.bashrc ¦ sed -i s/1/2/ ~/.bashrc ¦ source ~/.bashrc && make
        echo 'stty -ixon' >> ~/.bashrc && source ~/.bashrc
        => echo 'stty -ixon' >> ~/.bashrc && source ~/.bashrc"#,
    );
}

#[test]
fn a_server_is_awaited_wherever_it_starts() {
    assert_outcomes(
        &["--shell", "sh"],
        "cd api ¦ npm start & ¦ curl localhost:3000
        => (cd api && { npm start >/tmp/npm.$$.log 2>&1 & sleep 2; kill -0 $!; }) ¦ curl localhost:3000
        go run . & ¦ curl localhost:3000
        => go run . >/tmp/go.$$.log 2>&1 & sleep 2; kill -0 $! 2>/dev/null || wait $! ¦ curl localhost:3000
        ./job & ¦ wait $! ¦ curl localhost:3000
        => ({ ./job & } && wait $!) ¦ curl localhost:3000",
    );
}

#[test]
fn a_second_cd_into_the_kept_directory_is_dropped() {
    assert_outcomes(
        &["--executor", "cwd", "--target", "fedora"],
        "cd app && npm ci ¦ cd app && npm test
        => cd app && npm ci ¦ npm test
        adduser deploy
        => adduser deploy",
    );
}

#[test]
fn an_unknown_word_asks_only_where_it_may_do_harm() {
    for (plan, expected) in [
        (r#"git checkout "$BRANCH""#, None),
        (r#"sed -i "$(wc -l <a)d" a"#, None),
        ("git checkout $(git diff --name-only)", Some("ask")),
        (r#"date "$WHEN""#, Some("ask")),
    ] {
        assert_eq!(super::outcome(&[], plan), expected.unwrap_or(plan));
    }
}
