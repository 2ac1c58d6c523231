- name: an order that cannot be shipped is refunded and released
  case: order
  context: {order: A-1, total: 30, country: AQ}
  mocks:
    reserve: {output: {shelf: B7}}
    charge: {output: {payment: p-1}}
    ship: {decline: we do not deliver there}
    refund: {output: {}}
    release: {output: {}}
  expect: |
    .status == "FAULTED"
    and ([.agents[] | select(.completed == 1).name] | contains(["bank-refunds", "warehouse-returns"]))
