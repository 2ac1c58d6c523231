- name: a quote is asked for again until it comes
  case: parcel
  mocks: {quote: [{fail: no answer}, {fail: no answer}, {output: 640}]}
  expect: .context.cents == 640
