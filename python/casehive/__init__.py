"""A client for a casehive server, and a way to make a function one of its agents."""

from ._agent import Agent, Busy, Decline, Reply, Task, Unknown, agent, serve
from ._client import Case, Client, Error, Unreachable

__all__ = [
    "Agent",
    "Busy",
    "Case",
    "Client",
    "Decline",
    "Error",
    "Reply",
    "Task",
    "Unknown",
    "Unreachable",
    "agent",
    "serve",
]
