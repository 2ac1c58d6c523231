# Run `casehive run --each parcels.jsonl`, then `casehive improve tick`, then the first again with --fresh.
# `casehive improve show 1` then says what came of it.
strict: true

agents:
  # About a third of its attempts need longer than it is given.
  - name: courier
    capabilities: [quote]
    command: [sh, agents/courier.sh]
    timeout: 400ms
    maxConcurrent: 16

# A few quick answers in a row do not clear its name, so a single tick finds it in violation.
routing:
  contracts: {beginsAt: 0.2, endsAt: 0.1, minObservations: 20}

# These five keys put the project at L3, once it has 30 results: it may change itself with nobody asked.
evolution:
  enabled: true
  sources: [contracts, sensors]
  consensus: 2
  rollback: {window: 10m}
  healthThreshold: 0.5   # well under what the courier gives, or a run of bad luck would open the breaker

  interval: 2s
  trial: {share: 0.5}
