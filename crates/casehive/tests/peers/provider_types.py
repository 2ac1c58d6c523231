"""Holds each request, and its answer or its stream's chunks, in a file of JSON lines to its provider's SDK's types."""

import json
import sys
from collections.abc import Iterator

import ollama
from anthropic.types import Message, MessageCreateParams, RawMessageStreamEvent
from google.genai import types as gemini
from mistralai.client import models as mistral
from openai.types.chat import ChatCompletion, ChatCompletionChunk, CompletionCreateParams
from openai.types.responses import Response, ResponseCreateParams, ResponseStreamEvent
from pydantic import BaseModel, TypeAdapter, field_validator


class GeminiRequest(BaseModel):
    contents: list[gemini.Content]
    systemInstruction: gemini.Content | None = None
    tools: list[gemini.Tool] | None = None
    generationConfig: gemini.GenerationConfig


class OllamaRequest(ollama._types.ChatRequest):
    @field_validator("messages", mode="before")
    @classmethod
    def read_messages(cls, messages):
        """Its client makes each image's base64 an `Image`, and would take any mapping for a message."""
        images = [[ollama.Image(value=image) for image in message.get("images", [])] for message in messages]
        return [ollama.Message(**message | {"images": its}) for message, its in zip(messages, images, strict=True)]


CHAT = (CompletionCreateParams, ChatCompletion, ChatCompletionChunk)
TYPES = {
    "openai": CHAT,
    "azureOpenai": CHAT,
    "responses": (ResponseCreateParams, Response, ResponseStreamEvent),
    "anthropic": (MessageCreateParams, Message, RawMessageStreamEvent),
    "googleAiGemini": (GeminiRequest, gemini.GenerateContentResponse, gemini.GenerateContentResponse),
    "mistralAi": (mistral.ChatCompletionRequest, mistral.ChatCompletionResponse, mistral.CompletionChunk),
    "ollama": CHAT,
    "ollama's own": (OllamaRequest, ollama.ChatResponse, ollama.ChatResponse),
}
ADAPTERS = {name: [TypeAdapter(kind) for kind in kinds] for name, kinds in TYPES.items()}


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
    request, answer, chunk = ADAPTERS[exchange["format"]]
    check_kept(exchange["request"], request.validate_python(exchange["request"]))
    if "answer" in exchange:
        answer.validate_python(exchange["answer"])
    for piece in exchange.get("chunks", []):
        chunk.validate_python(piece)


with open(sys.argv[1]) as lines:
    for exchange in map(json.loads, lines):
        print(exchange, file=sys.stderr)
        check(exchange)
        try:
            check(exchange | {"request": exchange["request"] | {"guessed": 1}})
        except (AssertionError, KeyError):
            continue
        sys.exit("a key that the provider does not know has passed")
