//! casehive runs cases durably across a team of AI agents.
