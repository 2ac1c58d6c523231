# Any OpenAI-compatible server will do. Put its key in OPENAI_API_KEY; if it wants none, any text.
strict: true

config:
  url: http://127.0.0.1:8080/v1
  cheap: gpt-5.4-nano
  strong: gpt-5.4

agents:
  - name: cheap
    capabilities: [classify]
    agent:
      systemPrompt: &prompt >-
        You sort support tickets. `billing` is about invoices, charges and refunds; `bug` is something that is broken;
        `account` is about signing in and access; `feature` asks for something new. Say `unsure` if none fits.
        Give your confidence from 0 to 1.
      userMessageTemplate: &message 'Ticket: ${ .text }'
      price: {input: 0.1, output: 0.4}    # for a million tokens. Both prices are made up; put in what you pay
      model:
        openai:
          baseUrl: ${ $config.url }
          apiKey: ${ $secret.openai.apiKey }
          modelName: ${ $config.cheap }
          maxTokens: 2000

  - name: strong
    capabilities: [classify]
    agent:
      systemPrompt: *prompt
      userMessageTemplate: *message
      price: {input: 2, output: 8}
      model:
        openai:
          baseUrl: ${ $config.url }
          apiKey: ${ $secret.openai.apiKey }
          modelName: ${ $config.strong }
          maxTokens: 2000
