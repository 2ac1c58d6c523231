title: A conversation with a customer
spec:
  key: .chat
  fields: {messages: .messages | length, latest: '.messages[-1].content'}
  startSchema: {type: object, required: [chat, messages]}
  budget: {tasks: 10000}

  capabilities:
    - name: reply
      inputProjection: '{messages}'
      # The answer goes after the messages that it answers, so one that came meanwhile is answered next.
      outputProjection: |
        ($input.messages | length) as $answered
        | {messages: ($input.messages + [{role: "assistant", content: (.text // tojson)}] + $context.messages[$answered:])}

  bindings:
    - name: hear
      on: {cloudEvent: chat}
      signal: {messages: '${ .messages + [{role: "user", content: $event.data.text}] }'}

    - name: reply
      when: .messages[-1].role == "user"
      repeat: true
      capability: reply

    # Without this, a failure would end the case, and the conversation with it.
    - name: apologise
      when: ._diagnostics.reply.status == "REROUTES_EXHAUSTED" and .messages[-1].role == "user"
      repeat: true
      signal: {messages: '${ .messages + [{role: "assistant", content: "Sorry, I could not finish that."}] }'}

  # casehive case signal ID closed true
  doneWhen: .closed == true
