# A shop's assistant, which looks orders up, and asks a person before it refunds more than 50.
#
# It needs a model that can call tools. As written, that is any server like OpenAI's on port 8080, such as
# `llama-server -m MODEL.gguf --jinja`. For OpenAI itself, take `baseUrl` out and add `apiKey: ${ $secret.openai.apiKey }`.
#
#   casehive trigger fire chat '{"chat": "c-1", "text": "Where is my order A-2?"}'
#   casehive trigger fire chat '{"chat": "c-1", "text": "It came broken. Please refund it."}'
#   casehive inbox list
#   casehive inbox resolve ID APPROVED
#
# Each message with the same `chat` goes to the same case. With `casehive serve`, a front end posts the same JSON to
# /api/v1/hooks/default/chat, and reads the answer from /api/v1/cases/ID/stream. It gives each message an
# Idempotency-Key header of its own, or a second "yes" within ten minutes is taken for a repeat of the first.
strict: true

triggers:
  # For a real front end, write `secret: ${ $secret.chat.hook }`, and put CHAT_HOOK in .env.
  - name: chat
    webhook: {verify: token, secret: try-me}
    when: .data.text // "" | test("\\S")
    start: chat
    context: '{chat: .data.chat, messages: [{role: "user", content: .data.text}]}'

config:
  orders:
    A-1: {item: a mug, total: 12, status: on its way}
    A-2: {item: a lamp, total: 80, status: delivered on Monday}

agents:
  - name: support
    capabilities: [reply]
    timeout: 2m
    agent:
      systemPrompt: You answer the customers of a shop, briefly. Look an order up before you speak of it or refund it.
      messages: .messages
      tools:
        - find-order
        - capability: refund
          approval: {when: .amount > 50, title: 'Refund ${ .amount } on ${ .order }?', expiresIn: 1d}
      stream: true
      model:
        openai: {modelName: gpt-5.4-mini, baseUrl: 'http://127.0.0.1:8080', maxTokens: 1000}

  - name: order-book
    capabilities:
      - name: find-order
        description: Gives an order's item, total and status.
        parameters: {type: object, required: [order], properties: {order: {type: string}}}
    do:
      - find:
          set: '${ $config.orders[.order] // "There is no such order." }'

  # It stands in for a payment service. A model may ask twice, so the service itself refunds an order only once.
  - name: bank
    capabilities:
      - name: refund
        description: Pays money back to the customer.
        parameters:
          type: object
          required: [order, amount]
          additionalProperties: false
          properties: {order: {enum: [A-1, A-2]}, amount: {type: number, exclusiveMinimum: 0}}
    command: |
      refund=$(cat)
      order=$(echo "$refund" | grep -o 'A-[0-9]*')
      grep -qs "$order" refunds.jsonl && { echo "$order has been refunded already" >&2; exit 77; }
      echo "$refund" >> refunds.jsonl
      echo '{"refunded": true}'
