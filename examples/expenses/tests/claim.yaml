# `casehive test` runs these. An agent that is not mocked is answered from recorded/, which `casehive test --record` writes.
- name: a large claim needs a manager
  case: claim
  context: {employee: e-7, merchant: Airline, amount: 900}
  mocks: {categorise: {output: {category: travel}}}
  steps:
    - wait: 2d
    - expect: .status == "WAITING"
    - answer: {binding: ask-manager, outcome: APPROVED}
  expect: .status == "COMPLETED" and .context.entry.amount == 900

- name: a claim that nobody answers in a week is not paid
  case: claim
  context: {employee: e-7, merchant: Airline, amount: 900}
  mocks: {categorise: {output: {category: travel}}}
  steps: [{wait: 8d}]
  expect: .status == "FAULTED" and .context.entry == null

- name: claims get the right category
  case: claim
  each: claims.csv
  context: '$row | del(.label)'
  expect: .context.category == $row.label
  correct: {categorise: '{category: $row.label}'}
