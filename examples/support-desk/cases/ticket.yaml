title: A customer's ticket
spec:
  key: .ticket
  fields: {from: .from, messages: .messages | length, latest: '.messages[-1]'}
  startSchema:
    type: object
    required: [ticket, from, messages]
    properties:
      ticket: {type: string}
      from: {type: string}
      messages: {type: array, items: {type: string}}

  bindings:
    - name: log
      worker: {capability: log-ticket, input: '{ticket, from, day}', output: '{logged: true}'}

    # While the ticket is open, its further messages come here.
    - name: follow-up
      on: {cloudEvent: messages}
      signal: {messages: '${ .messages + [$event.data.text] }'}

    - name: answer
      humanTask:
        titleExpression: '"Answer \(.from) on \(.ticket)"'
        inputMapping: '{from, messages}'
        outcomes: [SOLVED, SPAM]
        outputMapping: '{closed: .outcome}'

  doneWhen: .logged and (.closed == "SOLVED" or .closed == "SPAM")
