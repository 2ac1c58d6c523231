title: Look into an incident
semanticData:
  sample: {service: checkout, report: Customers cannot pay, errorRate: 0.02, users: 340}
spec:
  capabilities:
    - {name: investigate, inputProjection: '{service: .incident.service}', outputProjection: '{finding: .}'}
    - {name: rate, inputProjection: .incident, outputProjection: '{severity}'}
  bindings:
    - {name: sample, when: .incident == null, signal: {incident: '${ $semantic.sample }'}}
    - {name: investigate, when: .incident != null, capability: investigate, group: investigators}
    - {name: rate, when: .incident != null, capability: rate, group: raters}
  goals:
    - {name: explained, condition: .finding != null}
    - {name: rated, condition: .severity != null}
  completion:
    success: {allOf: [explained, rated]}
