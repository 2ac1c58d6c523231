# A support desk that runs by itself, with something for every page of the command centre:
#   casehive serve --start shift
strict: true

agents:
  # For a while in every two minutes the first is slow, and then turns tickets away. Its traffic goes to the second.
  - name: quick-classifier
    description: Sorts tickets, cheaply
    capabilities: [{name: classify, latencyHint: 60ms}]
    command: [sh, agents/desk.sh, quick]
  - name: careful-classifier
    description: Sorts tickets, thoroughly
    capabilities: [{name: classify, latencyHint: 120ms}]
    command: [sh, agents/desk.sh, careful]

  # Its timeout is too short. casehive tries a longer one, and keeps it.
  - name: order-finder
    capabilities: [find-order]
    command: [sh, agents/desk.sh, find]
    timeout: 300ms
    maxConcurrent: 16

  # Two reviews want it to have less time. casehive tries that, and takes it back.
  - name: writer
    capabilities: [write]
    command: [sh, agents/desk.sh, write]
    timeout: 10s
  - name: economist
    capabilities: [review-costs, review-latency]
    do: [{review: {set: {concerns: [{category: tuning, target: agents/writer, detail: It may take ten seconds}]}}}]
  - name: tuner
    capabilities: [tune]
    do: [{tune: {set: {patch: {timeout: 100ms}}}}]

  - {name: tone-check, capabilities: [approve], do: [{check: {set: {fine: true}}}]}
  - {name: fact-check, capabilities: [approve], do: [{check: {set: {fine: true}}}]}
  - {name: policy-check, capabilities: [approve], do: [{check: {set: {fine: true}}}]}
  - {name: legal-check, capabilities: [approve], do: [{check: {set: {fine: '${ .refund < 50 }'}}}]}

groups:
  - {name: reviewers, topology: mesh, quorum: 3, members: [tone-check, fact-check, policy-check, legal-check]}

# Agents that keep working on the same cases become a swarm.
society: {promotion: auto, interval: 5s}

evolution:
  enabled: true
  sources:
    - contracts
    - sensors
    - {name: cost-review, capability: review-costs, every: 1h}
    - {name: latency-review, capability: review-latency, every: 1h}
  consensus: 2
  rollback: {window: 10m}
  healthThreshold: 0.6
  concernThreshold: 0.95
  interval: 2s
  cooldown: 0s
  maxConcurrent: 1
  trial: {share: 0.4}
  categories: [{name: tuning, proposer: tune}]
