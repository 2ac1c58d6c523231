title: Four tickets a second, for ten minutes

spec:
  budget: {tasks: 100000}
  bindings:
    - name: tickets
      on: {schedule: {every: 250ms}}
      repeat: {max: 2400}
      subCase:
        name: ticket
        waitForCompletion: false
        inputMapping: '{number: $firing, second: (($firing / 4 | floor) % 120), refund: (if $firing % 90 == 20 then 240 else $firing % 60 end)}'
    - {name: close, on: {schedule: {every: 11m}}, signal: {over: true}}
  doneWhen: .over
