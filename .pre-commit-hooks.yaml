# `verbose` shows the warnings of a hook that passes. planlint is parallel itself, so one process takes all files.
- id: planlint
  name: planlint (SOPs and plans for agents)
  description: Checks the commands in docs and plans that an agent will follow, and warns of mistakes in build files.
  entry: planlint check --skip-unrelated --format concise
  language: rust
  files: '(?i)\.(md|markdown|mdx|mdc|rst|txt|json|ya?ml|dockerfile|containerfile|mk|just)$|(^|/)((Docker|Container)file([._-][^/]*)?|(GNU)?makefile|\.?justfile)$'
  require_serial: true
  verbose: true

- id: planlint-human
  name: planlint (runbooks for people)
  description: Checks the commands in docs that a person at a terminal will follow.
  entry: planlint check --skip-unrelated --format concise --executor human
  language: rust
  files: '(?i)\.(md|markdown|mdx|mdc|rst|txt)$'
  require_serial: true
  verbose: true

- id: planlint-fix
  name: planlint (repair SOPs and plans)
  description: Repairs the commands in docs and plans that an agent will follow.
  entry: planlint check --skip-unrelated --format concise --fix
  language: rust
  files: '(?i)\.(md|markdown|mdx|mdc|rst|txt|json|ya?ml)$'
  require_serial: true
  verbose: true

- id: planlint-build-files
  name: planlint (Dockerfiles, workflows, Makefiles and justfiles)
  description: Fails on mistakes in the files whose steps each get a new shell.
  entry: planlint check --skip-unrelated --format concise --build-files error
  language: rust
  files: '(?i)(^|/)((Docker|Container)file([._-][^/]*)?|(GNU)?makefile|\.?justfile|action\.ya?ml)$|\.(dockerfile|containerfile|mk|just)$|^\.github/workflows/.*\.ya?ml$'
  require_serial: true
  verbose: true
