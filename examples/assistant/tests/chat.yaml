- name: a large refund waits for a person
  case: chat
  context: {chat: c-1, messages: [{role: user, content: Please refund A-2.}]}
  mocks:
    reply:
      - delegate: [{capability: refund, input: {order: A-2, amount: 80}}]
      - output: {text: It is refunded.}
    refund: {output: {refunded: true}}
  steps:
    - expect: all(.agents[]; .name != "bank")
    - answer: {outcome: APPROVED}
  expect: any(.agents[]; .name == "bank") and .context.messages[-1].content == "It is refunded."
