"""A client for a casehive server, and a way to make a function one of its agents."""

from ._agent import Agent, Busy, Decline, Reply, Task, Unknown, agent
from ._blocking import Client
from ._client import AsyncClient, Case, attachment
from ._errors import Error, Unreachable
from ._serve import serve, serve_async

__all__ = [
    "Agent",
    "AsyncClient",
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
    "attachment",
    "serve",
    "serve_async",
]
