# Run `casehive serve`, and beside it `casehive run order --each orders.jsonl --fresh` every few seconds.
# `casehive improve list` says what has come of each update. It needs git.
#
# The agent `pricer` runs a small program, which lives in the git repository app/ and vendors three libraries.
# registry/ has a second version of each: one is good, one passes the tests and then breaks orders, and one changes ci/.
strict: true

agents:
  - {name: pricer, capabilities: [price], command: [sh, agents/app.sh, price]}
  - {name: registry, capabilities: [list-outdated], command: [sh, agents/app.sh, outdated]}
  - {name: advisor, capabilities: [list-advisories], command: [sh, agents/app.sh, advisories]}
  - {name: updater, capabilities: [update], command: [sh, agents/app.sh, update]}
  - {name: merger, capabilities: [merge], command: [sh, agents/app.sh, merge]}
  - {name: reverter, capabilities: [undo], command: [sh, agents/app.sh, undo]}

evolution:
  enabled: true
  sources:
    - {name: registry, capability: list-outdated, every: 1h}
    - {name: advisories, capability: list-advisories, every: 1h}
  consensus: 2
  healthThreshold: 0.6
  rollback: {window: 5s}
  interval: 1s
  cooldown: 0s
  # One at a time, so that it is plain which update did the harm.
  maxConcurrent: 1
  categories:
    - {name: dependency, prepare: update, land: merge, revert: undo, deniedPaths: [ci]}
