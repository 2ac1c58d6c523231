"""An A2A server from the official SDK. Its arguments are a loopback port and a protocol binding."""

import asyncio
import sys

import uvicorn
from a2a.helpers import get_data_parts, new_data_part, new_task_from_user_message, new_text_message, new_text_part
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes, create_rest_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCapabilities, AgentCard, AgentInterface
from starlette.applications import Starlette

PORT, BINDING = int(sys.argv[1]), sys.argv[2]
cancelled = []


class Executor(AgentExecutor):
    async def execute(self, context, event_queue):
        (request,) = get_data_parts(context.message.parts)
        if request["do"] == "chat":
            await event_queue.enqueue_event(new_text_message(f'{{"cancelled": {len(cancelled)}}}'))
            return
        task = new_task_from_user_message(context.message)
        await event_queue.enqueue_event(task)
        updater = TaskUpdater(event_queue, task.id, task.context_id)
        await updater.start_work()
        await asyncio.sleep(600 if request["do"] == "hang" else 0.2)
        if request["do"] == "double":
            await updater.add_artifact([new_data_part({"n": request["n"] * 2})])
            await updater.complete()
        else:
            await getattr(updater, request["do"])(updater.new_agent_message([new_text_part("because")]))

    async def cancel(self, context, event_queue):
        cancelled.append(context.task_id)
        await TaskUpdater(event_queue, context.task_id, context.context_id).cancel()


card = AgentCard(
    name="peer",
    version="1",
    capabilities=AgentCapabilities(),
    default_input_modes=["application/json"],
    supported_interfaces=[
        AgentInterface(url=f"http://127.0.0.1:{PORT}/a2a", protocol_binding=BINDING, protocol_version="1.0")
    ],
)
handler = DefaultRequestHandler(Executor(), InMemoryTaskStore(), card)
if BINDING == "JSONRPC":
    routes = create_jsonrpc_routes(handler, "/a2a")
else:
    routes = create_rest_routes(handler, path_prefix="/a2a")
uvicorn.run(Starlette(routes=create_agent_card_routes(card) + routes), host="127.0.0.1", port=PORT, log_level="error")
