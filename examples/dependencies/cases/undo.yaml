title: Revert an update's merge

spec:
  capabilities:
    - {name: undo, inputProjection: .commit, outputProjection: '{undoneBy: .}'}
  bindings:
    - {name: undo, capability: undo}
  doneWhen: .undoneBy != null
