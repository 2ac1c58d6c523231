title: Make a headline of a sentence

spec:
  capabilities:
    - name: edit
      inputProjection: '{text: (.text // "the council has  finally agreed to mend the very old bridge")}'
      outputProjection: '{headline: .text}'
  bindings:
    - {name: edit, capability: edit}
  doneWhen: .headline != null
