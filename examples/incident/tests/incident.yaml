- name: an outage after a deploy is explained and rated
  case: incident
  mocks: {read-logs: {output: {line: 'no connection to ${ .service }'}}}
  expect: '.context | .severity == "major" and .finding == {cause: "deploy v214", symptom: "no connection to checkout"}'
