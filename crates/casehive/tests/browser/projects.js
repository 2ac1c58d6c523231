// What the stories apply.

export const ECHO = `agents: [{name: ada, capabilities: [work], do: [{it: {set: '\${ if .fail then error(.fail) else {echo: (.note // "")} end }'}}]}]`;
export const EVOLVING = `${ECHO}\nevolution: {enabled: true, sources: [operator], consensus: 1}`;

export const WORK = `spec:
  bindings: [{name: work, when: .hold != true, capability: work, outcomePolicy: {maxRerouteAttempts: 1}}]
  doneWhen: .echo != null`;

export const asking = (keys = "") => `spec:
  bindings: [{name: ask, humanTask: {titleExpression: .title, outcomes: [APPROVED, REJECTED], ${keys}}}]
  doneWhen: .outcome != null`;

export const FORM = `spec:
  startSchema: {required: [customer], properties: {customer: {type: string, title: Customer's name}, total: {type: number}}}
  doneWhen: .closed`;

export const model = (prompt, url = "http://127.0.0.1:9", keys = "") =>
  `agents: [{name: ada, capabilities: [work], agent: {systemPrompt: '${prompt}', ${keys} model: {openai: {modelName: m, baseUrl: '${url}'}}}}]`;
