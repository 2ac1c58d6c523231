# With casehive and langgraph installed in Python, run these in three terminals:
#   casehive serve
#   python agent.py
#   casehive run
strict: true

agents:
  # It has no body, so it comes for its tasks: agent.py does that.
  - {name: editor, capabilities: [edit]}
