title: Price an order

spec:
  capabilities:
    - {name: price, inputProjection: '.cents // 1250', outputProjection: '{total: .}'}
  bindings:
    - {name: price, capability: price, outcomePolicy: {maxRerouteAttempts: 1}}
  doneWhen: .total != null
