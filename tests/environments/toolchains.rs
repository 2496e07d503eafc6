use crate::assert_outcomes;

#[test]
fn nvm_reaches_every_node_tool() {
    assert_outcomes(
        &[],
        r#"
        source ~/.nvm/nvm.sh ¦ nvm use 20 ¦ tsc -v ¦ pm2 list
        => (source ~/.nvm/nvm.sh && nvm use 20 >/dev/null && tsc -v) ¦ (source ~/.nvm/nvm.sh && nvm use 20 >/dev/null && pm2 list)
        . ~/.nvm/nvm.sh && nvm use 20 && npm i -g @acme/lint-cli@2 ¦ lint src ¦ df -h
        => . ~/.nvm/nvm.sh && nvm use 20 && npm i -g @acme/lint-cli@2 ¦ (. ~/.nvm/nvm.sh && nvm use 20 >/dev/null && lint src) ¦ df -h
    "#,
    );
}

#[test]
fn a_function_that_nothing_loaded_is_loaded() {
    for executor in ["stateless", "aoss"] {
        assert_outcomes(
            &["--executor", executor],
            r#"
            nvm install 20 ¦ node -v ¦ git init
            => . "${NVM_DIR:-$HOME/.nvm}/nvm.sh" && nvm install 20 ¦ (. "${NVM_DIR:-$HOME/.nvm}/nvm.sh" && nvm use 20 >/dev/null && node -v) ¦ git init
            sdk install java 17 ¦ java -version
            => . "${SDKMAN_DIR:-$HOME/.sdkman}/bin/sdkman-init.sh" && sdk install java 17 ¦ (. "${SDKMAN_DIR:-$HOME/.sdkman}/bin/sdkman-init.sh" && java -version)
            nvm --version
            => . "${NVM_DIR:-$HOME/.nvm}/nvm.sh" && nvm --version
        "#,
        );
    }
    assert_outcomes(&["--executor", "persistent"], "nvm install 20 ¦ node -v\n=> nvm install 20 ¦ node -v");
}

#[test]
fn other_managers_are_carried_too() {
    assert_outcomes(
        &[],
        r#"
        rvm use 3 ¦ bundle install
        => (. "${rvm_path:-$HOME/.rvm}/scripts/rvm" && rvm use 3 >/dev/null && bundle install)
        sdk use java 17 ¦ mvn test
        => (. "${SDKMAN_DIR:-$HOME/.sdkman}/bin/sdkman-init.sh" && sdk use java 17 >/dev/null && mvn test)
        module load gcc ¦ module load openmpi ¦ gcc a.c ¦ ls
        => (module load gcc && module load openmpi && gcc a.c) ¦ ls
    "#,
    );
}
