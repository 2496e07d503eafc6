# `ssh` does what sshd does for a ForceCommand, and `sudo` runs planlint. tests/ssh has the real sshd.
echo 'audit-log = "audit.jsonl"' > ~/agent.toml
cat > ../bin/ssh <<'END'
#!/bin/sh
SSH_ORIGINAL_COMMAND=$2 exec planlint-sh --config ~/agent.toml
END
cat > ../bin/sudo <<'END'
#!/bin/bash
shift 4
exec planlint "${@/\/etc\/planlint/$HOME}"
END
