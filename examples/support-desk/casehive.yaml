# Run `casehive serve`. In another terminal, send a message, and then a second one for the same ticket:
#
#   curl -H 'Authorization: Bearer try-me' --json '{"ticket": "T-1", "from": "Acme", "text": "Our invoice is wrong"}' \
#     http://127.0.0.1:7400/api/v1/hooks/default/messages
#
# team.jsonl then has the link that a person would be sent, and `casehive case list -q acme` finds the ticket.
# `casehive trigger fire nightly` sums the day up without waiting for the night.
strict: true

triggers:
  # For a real sender, write `secret: ${ $secret.desk.hook }`, and put DESK_HOOK in .env.
  - name: messages
    webhook: {verify: token, secret: try-me}
    start: ticket
    context: '{ticket: .data.ticket, from: .data.from, day: .time[:10], messages: [.data.text]}'

  - name: nightly
    schedule: {cron: '55 23 * * *'}
    start: summary
    context: '{day: .time[:10]}'

notify:
  - {on: [inbox, faulted], capability: tell-team}

quotas:
  - {name: each-customer, maxConcurrent: 1, per: .from}
  - {name: chat, rate: 60/1m}

agents:
  - name: ledger
    capabilities: [log-ticket]
    quotas: [each-customer]
    command: cat >> tickets.jsonl

  - name: counter
    capabilities: [count-tickets]
    command: day=$(tr -dc 0-9-); touch tickets.jsonl; grep -c "\"day\":\"$day\"" tickets.jsonl || true

  # It stands in for a chat's incoming webhook.
  - name: team-chat
    capabilities: [tell-team]
    quotas: [chat]
    command: cat >> team.jsonl
