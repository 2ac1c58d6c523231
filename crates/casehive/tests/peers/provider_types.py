"""Holds each request and answer in a file of JSON lines to the types of its provider's SDK."""

import json
import sys
from collections.abc import Iterator

import ollama
from anthropic.types import Message
from anthropic.types.message_create_params import MessageCreateParamsNonStreaming
from google.genai import types as gemini
from mistralai.client import models as mistral
from openai.types.chat import ChatCompletion
from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming
from openai.types.responses import Response
from openai.types.responses.response_create_params import ResponseCreateParamsNonStreaming
from pydantic import BaseModel, TypeAdapter


class GeminiRequest(BaseModel):
    contents: list[gemini.Content]
    systemInstruction: gemini.Content | None = None
    tools: list[gemini.Tool] | None = None
    generationConfig: gemini.GenerationConfig


CHAT = (CompletionCreateParamsNonStreaming, ChatCompletion)
TYPES = {
    "openai": CHAT,
    "azureOpenai": CHAT,
    "responses": (ResponseCreateParamsNonStreaming, Response),
    "anthropic": (MessageCreateParamsNonStreaming, Message),
    "googleAiGemini": (GeminiRequest, gemini.GenerateContentResponse),
    "mistralAi": (mistral.ChatCompletionRequest, mistral.ChatCompletionResponse),
    "ollama": CHAT,
    "ollama's own": (ollama._types.ChatRequest, ollama.ChatResponse),
}
ADAPTERS = {name: [TypeAdapter(kind) for kind in pair] for name, pair in TYPES.items()}


def check_kept(sent, read):
    """A typed dictionary drops the keys that it does not know, and checks a list only as that is gone through."""
    if isinstance(read, BaseModel):
        known = {key for name, field in type(read).model_fields.items() for key in (name, field.alias)}
        assert not isinstance(sent, dict) or set(sent) <= known, set(sent) - known
    elif isinstance(read, dict):
        for key, value in sent.items():
            check_kept(value, read[key])
    elif isinstance(sent, list) and isinstance(read, list | Iterator):
        for pair in zip(sent, read, strict=True):
            check_kept(*pair)


def check(exchange):
    request, answer = ADAPTERS[exchange["format"]]
    check_kept(exchange["request"], request.validate_python(exchange["request"]))
    answer.validate_python(exchange["answer"])


with open(sys.argv[1]) as lines:
    for exchange in map(json.loads, lines):
        print(exchange, file=sys.stderr)
        check(exchange)
        try:
            check(exchange | {"request": exchange["request"] | {"guessed": 1}})
        except (AssertionError, KeyError):
            continue
        sys.exit("a key that the provider does not know has passed")
