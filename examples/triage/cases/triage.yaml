title: Sort a support ticket, with a cheap model, then a strong one, then a person

spec:
  budget: {cost: 0.05}

  capabilities:
    - name: classify
      inputProjection: '{text}'
      resultSchema:
        type: object
        required: [category, confidence]
        properties:
          category: {enum: [billing, bug, account, feature, unsure]}
          confidence: {type: number, minimum: 0, maximum: 1}
      # A doubtful answer fails the attempt, so the ticket goes on to the next agent.
      accept: '.output.category != "unsure" and .output.confidence >= 0.7'

  bindings:
    # With no input, the case sorts a sample ticket.
    - name: sample
      when: '. == {}'
      signal: {text: I was charged twice for my March invoice.}

    - name: classify
      when: '.text != null'
      capability: classify
      agents: [cheap, strong]
      outcomePolicy: {maxRerouteAttempts: 2}

    - name: ask-support
      when: '._diagnostics.classify.status == "REROUTES_EXHAUSTED"'
      humanTask:
        title: Which team should have this ticket?
        inputMapping: '{text, tried: ._diagnostics.classify.history}'
        outputMapping: '{decided: .outcome}'
        outcomes: [billing, bug, account, feature]

    - name: take-decision
      when: '.decided | type == "string"'
      signal: {category: '${ .decided }'}

  doneWhen: '.category != null'
