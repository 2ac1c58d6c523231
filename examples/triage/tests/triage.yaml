# `casehive test` runs these, and calls no model.
- name: the strong model takes over when the cheap one is unsure
  case: triage
  context: {text: It says error 500.}
  mocks:
    classify:
      - {output: {category: unsure, confidence: 0.3}}
      - {output: {category: bug, confidence: 0.9}}
  expect: .context.category == "bug" and [.agents[].name] == ["cheap", "strong"]

- name: a person decides when both are unsure
  case: triage
  context: {text: "Hello?"}
  mocks: {classify: {output: {category: unsure, confidence: 0.3}}}
  steps: [{answer: {outcome: account}}]
  expect: .context.category == "account"

# To measure your own models, take `mocks` out, and run `casehive test --record` once.
- name: triage is accurate
  case: triage
  each: tickets.csv
  context: '{text: $row.text}'
  mocks: {classify: {output: {category: '${ $row.label }', confidence: 0.9}}}
  expect: .context.category == $row.label
  atLeast: 0.9
  correct: {classify: '{category: $row.label}'}
