use crate::assert_outcomes;

#[test]
fn a_conditional_activation_joins_the_steps() {
    assert_outcomes(
        &[],
        r#"
        if [ "$ENV" = prod ]; then source prod/bin/activate; else source dev/bin/activate; fi ¦ pip install rich
        => (if [ "$ENV" = prod ]; then source prod/bin/activate; else source dev/bin/activate; fi && pip install rich)
        source a/bin/activate || source b/bin/activate ¦ pip list
        => ({ source a/bin/activate || source b/bin/activate; } && pip list)
        if [ -d env ]; then source env/bin/activate; fi ¦ pip install rich ¦ python a.py
        => (if [ -d env ]; then source env/bin/activate; fi && pip install rich && python a.py)
        source a/bin/activate ¦ if [ -d b ]; then source b/bin/activate; fi ¦ pip list
        => (source a/bin/activate && if [ -d b ]; then source b/bin/activate; fi && pip list)
        source a/bin/activate ¦ if [ -d b ]; then deactivate; fi ¦ pip list
        => (source a/bin/activate && if [ -d b ]; then deactivate; fi && pip list)
        source env/bin/activate || exit 1 ¦ pip list
        => env/bin/pip list
        source a/bin/activate || source b/bin/activate ¦ sudo pip install rich
        => deny
    "#,
    );
}

#[test]
fn conda_and_its_environment_stay_reachable() {
    assert_outcomes(
        &[],
        r#"
        conda activate ./env ¦ cd src ¦ python a.py
        => (cd src && conda run --no-capture-output -p ../env python a.py)
        conda activate ~/envs/ml ¦ python a.py
        => conda run --no-capture-output -p ~/envs/ml python a.py
        source ~/miniconda3/bin/activate ml ¦ python a.py ¦ conda list
        => ~/miniconda3/bin/conda run --no-capture-output -n ml python a.py ¦ ~/miniconda3/bin/conda list -n ml
        source /opt/conda/bin/activate ¦ conda activate ml ¦ python a.py
        => /opt/conda/bin/conda run --no-capture-output -n ml python a.py
        source ~/miniconda3/etc/profile.d/conda.sh ¦ conda activate ml ¦ python a.py
        => (source ~/miniconda3/etc/profile.d/conda.sh && ~/miniconda3/bin/conda run --no-capture-output -n ml python a.py)
        conda activate ml ¦ sudo pip install rich
        => (eval "$(conda shell.posix hook)" && conda activate ml && sudo "$CONDA_PREFIX/bin/pip" install rich)
        conda activate "$NAME" ¦ python a.py
        => (eval "$(conda shell.posix hook)" && conda activate "$NAME" && python a.py)
    "#,
    );
}

#[test]
fn a_project_shell_keeps_its_project_until_exit() {
    assert_outcomes(
        &[],
        r#"
        cd api ¦ poetry shell ¦ pytest
        => (cd api && poetry run pytest)
        cd api ¦ poetry shell ¦ cd ../web ¦ pytest
        => (cd api && . "$(poetry env info --path)/bin/activate" && cd ../web && pytest)
        poetry shell ¦ python a.py ¦ exit ¦ python b.py
        => poetry run python a.py ¦ python b.py
        pipenv shell ¦ python a.py ¦ exit ¦ python b.py
        => pipenv run python a.py ¦ python b.py
        pipenv shell ¦ cd src ¦ python a.py ¦ exit ¦ python b.py
        => (. "$(pipenv --venv)/bin/activate" && cd src && python a.py) ¦ python b.py
    "#,
    );
    assert_outcomes(
        &["--executor", "cwd"],
        r#"
        cd api ¦ poetry shell ¦ cd ../web ¦ pytest
        => cd api ¦ cd ../web ¦ (cd ../api && . "$(poetry env info --path)/bin/activate" && cd - >/dev/null && pytest)
        poetry shell ¦ cd tests ¦ pytest ¦ exit ¦ ls
        => deny
    "#,
    );
}

#[test]
fn a_path_is_right_wherever_and_as_whomever_the_call_runs() {
    assert_outcomes(
        &[],
        r#"
        source env/bin/activate ¦ for d in a b/c; do (cd $d && pytest); done
        => (source env/bin/activate && for d in a b/c; do (cd $d && pytest); done)
        source env/bin/activate ¦ for f in a b; do python $f.py; done
        => for f in a b; do env/bin/python $f.py; done
        source env/bin/activate ¦ find . -name '*.py' -execdir python {} \;
        => (source env/bin/activate && find . -name '*.py' -execdir python {} \;)
        env/bin/pip install black ¦ find . -name '*.py' -execdir black {} \;
        => env/bin/pip install black ¦ find . -name '*.py' -execdir "$PWD/env/bin/black" {} \;
        source env/bin/activate ¦ env -C app make
        => VIRTUAL_ENV="$PWD/env" PATH="$PWD/env/bin:$PATH" env -C app make
        source ~/v/bin/activate ¦ sudo -u b bash -c 'pip list'
        => deny
        source /opt/v/bin/activate ¦ sudo -u b bash -c 'pip list'
        => sudo -u b bash -c '/opt/v/bin/pip list'
        source ~/v/bin/activate ¦ sudo -i pip list
        => sudo -i ~/v/bin/pip list
        python3 -m venv env ¦ env/bin/pip install flask ¦ cd /srv ¦ flask --version
        => python3 -m venv env ¦ env/bin/pip install flask ¦ (cd /srv && "$OLDPWD/env/bin/flask" --version)
        env/bin/pip install flask ¦ cd /srv && ls && cd /opt && flask --version
        => deny
    "#,
    );
}

#[test]
fn what_is_not_in_the_environment_is_not_called_there() {
    assert_outcomes(
        &[],
        r#"
        python3 -m venv env ¦ env/bin/pip install flask ¦ rm -rf env ¦ python3 a.py
        => python3 -m venv env ¦ env/bin/pip install flask ¦ rm -rf env ¦ python3 a.py
        source env/bin/activate ¦ rm -rf env ¦ python3 a.py
        => rm -rf env ¦ VIRTUAL_ENV="$PWD/env" PATH="$PWD/env/bin:$PATH" python3 a.py
        source env/bin/activate ¦ sudo apt install -y gunicorn ¦ gunicorn --version
        => sudo apt install -y gunicorn ¦ VIRTUAL_ENV="$PWD/env" PATH="$PWD/env/bin:$PATH" gunicorn --version
        env/bin/pip install -r r.txt ¦ pipx install black ¦ black .
        => env/bin/pip install -r r.txt ¦ pipx install black ¦ black .
    "#,
    );
}
