"""An A2A 0.3 server from the official SDK, on the loopback port that is its argument."""

import asyncio
import sys

import uvicorn
from a2a.server.agent_execution import AgentExecutor
from a2a.server.apps import A2AStarletteApplication
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCapabilities, AgentCard, DataPart, FilePart, FileWithBytes, Part
from a2a.utils import new_task

PORT = int(sys.argv[1])


class Executor(AgentExecutor):
    async def execute(self, context, event_queue):
        task = new_task(context.message)
        await event_queue.enqueue_event(task)
        updater = TaskUpdater(event_queue, task.id, task.context_id)
        await asyncio.sleep(0.2)
        data = DataPart(data={"n": context.message.parts[0].root.data["n"] * 2})
        await updater.add_artifact([Part(data), Part(FilePart(file=FileWithBytes(bytes="aGk=", name="a.txt")))])
        await updater.complete()

    async def cancel(self, context, event_queue):
        raise NotImplementedError


card = AgentCard(
    name="peer",
    description="",
    version="1",
    url=f"http://127.0.0.1:{PORT}/",
    capabilities=AgentCapabilities(),
    default_input_modes=["application/json"],
    default_output_modes=["application/json"],
    skills=[],
)
app = A2AStarletteApplication(card, DefaultRequestHandler(Executor(), InMemoryTaskStore())).build()
uvicorn.run(app, host="127.0.0.1", port=PORT, log_level="error")
