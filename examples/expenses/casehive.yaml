strict: true

config:
  # The most that is paid without asking a manager, by category.
  limits: {meals: 80, travel: 600, lodging: 400, software: 300, office: 150}

agents:
  # Two agents offer the same capability. When one declines or fails, the task goes to the other; when one keeps
  # failing, new tasks stop going to it, until a trial shows that it has recovered.
  - name: by-merchant
    capabilities: [categorise]
    command: [sh, agents/by-merchant.sh]

  - name: by-wording
    capabilities: [categorise]
    command: [sh, agents/by-wording.sh]

  # This one needs no process: it is jq.
  - name: bookkeeper
    capabilities: [book]
    do:
      - entry:
          set:
            account: 'expenses:${ .category }'
            payTo: ${ .employee }
            amount: ${ .amount }
