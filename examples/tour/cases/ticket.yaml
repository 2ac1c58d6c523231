title: Answer a customer

spec:
  capabilities:
    - {name: classify, inputProjection: '.second // 0', outputProjection: '{topic: .}'}
    - {name: find-order, inputProjection: '.second // 0', outputProjection: '{order: .}'}
    - {name: write, inputProjection: '.second // 0', outputProjection: '{reply: .}'}
    - {name: approve, inputProjection: '{reply, refund}', outputProjection: '{review: .}'}

  bindings:
    - {name: classify, capability: classify}
    - {name: find-order, capability: find-order, outcomePolicy: {maxRerouteAttempts: 6}}
    - {name: write, when: '.topic != null and .order != null', capability: write}
    - {name: review, when: '.reply != null', capability: approve, group: reviewers}
    - name: ask-manager
      when: '.review.fine and .refund > 100'
      humanTask:
        titleExpression: '"Refund \(.refund) on order \(.order)?"'
        inputMapping: '{order, refund, reply}'
        outputMapping: '{approval: .}'
        outcomes: [APPROVED, REJECTED]

  goals:
    - {name: answered, condition: '.review.fine and (.refund <= 100 or .approval.outcome != null)'}

  completion:
    success: {allOf: [answered]}
