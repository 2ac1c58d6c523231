title: Get a price for sending a parcel

spec:
  capabilities:
    - {name: quote, inputProjection: '.grams // 500', outputProjection: '{cents: .}'}
  bindings:
    - {name: quote, capability: quote, outcomePolicy: {maxRerouteAttempts: 8}}
  doneWhen: .cents != null
