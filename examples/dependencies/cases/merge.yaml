title: Merge an update's branch

spec:
  capabilities:
    - {name: merge, inputProjection: .improvement, outputProjection: '{commit: .}'}
  bindings:
    - {name: merge, capability: merge}
  doneWhen: .commit != null
