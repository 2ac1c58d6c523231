"""A LangGraph graph as a casehive agent. The graph knows nothing of casehive."""

from typing import Any, TypedDict

from langgraph.graph import END, START, StateGraph

import casehive

FILLERS = {"the", "has", "very", "finally"}


class Draft(TypedDict):
    text: str


def shorten(state: Draft) -> Draft:
    return {"text": " ".join(word for word in state["text"].split() if word not in FILLERS)}


def capitalise(state: Draft) -> Draft:
    return {"text": state["text"].capitalize()}


builder = StateGraph(Draft).add_sequence([shorten, capitalise])
graph = builder.add_edge(START, "shorten").add_edge("capitalise", END).compile()


@casehive.agent("editor", concurrency=4)
async def edit(draft: Draft) -> Any:
    if not draft["text"].strip():
        raise casehive.Decline("there is nothing to edit")
    return await graph.ainvoke(draft)


if __name__ == "__main__":
    casehive.serve(edit)
