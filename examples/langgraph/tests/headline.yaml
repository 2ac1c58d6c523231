- name: the editor's text becomes the headline
  case: headline
  context: {text: bridge to be mended}
  mocks: {edit: {output: {text: '${ .text | ascii_upcase }'}}}
  expect: .context.headline == "BRIDGE TO BE MENDED"
