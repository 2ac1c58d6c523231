title: Update a library on a branch, and run the tests

spec:
  capabilities:
    - name: update
      inputProjection: '"\(.improvement) \(.target)"'
      outputProjection: >-
        {diff: .stdout, changedPaths: [.stdout | split("\n")[] | select(startswith("+++ b/")) | ltrimstr("+++ b/")]}
  bindings:
    - {name: update, capability: update, outcomePolicy: {maxRerouteAttempts: 1}}
  doneWhen: .diff != null
