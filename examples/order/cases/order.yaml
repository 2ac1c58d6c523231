title: An order
spec:
  key: .order
  fields: {total: .total, country: .country}
  startSchema:
    type: object
    required: [order, total, country]
    properties:
      order: {type: string}
      total: {type: number}
      country: {type: string}

  capabilities:
    - {name: reserve, inputProjection: '{order}', outputProjection: '{shelf}'}
    - {name: charge, inputProjection: '{order, total}', outputProjection: '{payment}'}
    - {name: ship, inputProjection: '{order, shelf, country}', outputProjection: '{shipped: true}'}
    # An undo gets {input, output, reason}, of the task that it takes back.
    - {name: release, inputProjection: '{order: .input.order, shelf: .output.shelf}'}
    - {name: refund, inputProjection: '.input + {payment: .output.payment}'}

  bindings:
    - {name: reserve, capability: reserve, undo: release}
    - {name: charge, when: .shelf != null, capability: charge, undo: refund}
    - {name: ship, when: .payment != null, capability: ship}

  doneWhen: .shipped
