- name: a small refund is answered with no manager
  case: ticket
  context: {refund: 20}
  mocks:
    classify: {output: delivery}
    find-order: [{fail: the order book is down}, {output: A-1}]
    write: {output: It is on its way.}
  expect: .status == "COMPLETED" and .context.review.fine and .context.approval == null
