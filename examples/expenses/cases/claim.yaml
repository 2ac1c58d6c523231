title: Check an expense claim and book it

spec:
  capabilities:
    - name: categorise
      inputProjection: '"\(.date) \(.merchant): \(.note)" | ascii_downcase'
      resultSchema:
        type: object
        required: [category]
        properties:
          category: {enum: [meals, travel, lodging, software, office, personal]}

    - name: book
      inputProjection: '{employee, category, amount}'
      outputProjection: '{entry: .}'

  bindings:
    # With no input, the case checks a sample claim.
    - name: sample
      when: '. == {}'
      signal: {date: 2026-03-02, employee: e-104, merchant: City Taxi, note: Taxi to the airport, amount: 42.5}

    - name: categorise
      when: '.amount != null and .category == null'
      capability: categorise

    - name: ask-manager
      when: '.category != null and .amount > $config.limits[.category]'
      humanTask:
        titleExpression: '"Pay \(.amount) to \(.employee) for \(.category)?"'
        inputMapping: '{employee, merchant, note, amount, category}'
        outputMapping: '{approval: .}'
        outcomes: [APPROVED, REJECTED]
        expiresIn: 7d

    - name: book
      when: '.category != null and (.amount <= $config.limits[.category] or .approval.outcome == "APPROVED")'
      capability: book

  goals:
    - {name: booked, condition: '.entry != null'}
    - {name: personal, condition: '.category == "personal"'}
    - {name: rejected, condition: '.approval.outcome == "REJECTED"'}

  completion:
    success: {allOf: [booked]}
    # A rightful "no" completes the case too.
    refused: {status: COMPLETED, anyOf: [personal, rejected]}
