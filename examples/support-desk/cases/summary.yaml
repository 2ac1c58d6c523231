title: The day's tickets
spec:
  bindings:
    - name: count
      worker: {capability: count-tickets, input: '{day}', output: '{tickets: .}'}

    - name: tell
      when: .tickets != null
      worker:
        capability: tell-team
        input: '{kind: "summary", title: "Tickets opened on \(.day): \(.tickets)"}'
        output: '{told: true}'

  doneWhen: .told
