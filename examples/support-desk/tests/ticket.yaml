- name: a follow-up joins its ticket
  case: ticket
  context: {ticket: T-1, from: c-9, messages: [My parcel is late]}
  mocks: {log-ticket: {output: {}}}
  steps:
    - event: {type: messages, data: {ticket: T-1, text: 'Any news?'}}
    - answer: {outcome: SOLVED}
  expect: .status == "COMPLETED" and .context.messages == ["My parcel is late", "Any news?"]
