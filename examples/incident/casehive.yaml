# A hive finds the cause of an incident while a swarm rates it, in one case.
strict: true

groups:
  - name: investigators
    topology: hive
    members: [lead, log-reader, deploy-reader]
    coordinator: lead
    selfDetermination: 0.2
  - name: raters
    topology: swarm
    members: [by-errors, by-users, by-service, by-wording, pessimist]
    selfDetermination: 0.8
    agreeOn: .severity

agents:
  # It delegates in its first round, and answers from the results in its second. A model could take its place.
  - name: lead
    capabilities: [investigate]
    protocol: envelope
    do:
      - think:
          set: >-
            ${ if .society.round == 1 then
                 {delegate: [{capability: "read-logs", input: .input}, {capability: "read-deploys", input: .input}]}
               else
                 (.society.results | map(.output) | add) as $found
                 | {output: {cause: (if $found.deploy then "deploy \($found.deploy)" else "unknown" end), symptom: $found.line}}
               end }
  - name: log-reader
    description: Gives the first error in a service's log
    capabilities: [read-logs]
    command: sh agents/first-error.sh
  - name: deploy-reader
    description: Gives a service's latest deploy
    capabilities: [read-deploys]
    do: [{look: {set: {deploy: '${ $config.deploys[.service] }'}}}]

  - name: by-errors
    capabilities: [rate]
    do: [{rate: {set: {severity: '${ if .errorRate > 0.05 then "major" else "minor" end }'}}}]
  - name: by-users
    capabilities: [rate]
    do: [{rate: {set: {severity: '${ if .users > 100 then "major" else "minor" end }'}}}]
  - name: by-service
    capabilities: [rate]
    do: [{rate: {set: {severity: '${ if .service == "checkout" then "major" else "minor" end }'}}}]
  - name: by-wording
    capabilities: [rate]
    do: [{rate: {set: {severity: '${ if .report | test("cannot|down") then "major" else "minor" end }'}}}]
  - name: pessimist
    capabilities: [rate]
    do: [{rate: {set: {severity: major}}}]

config:
  deploys: {checkout: v214, search: v88}
