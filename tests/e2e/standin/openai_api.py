"""OpenAI's Chat Completions, Responses and embeddings, and OpenRouter's variant of the first."""

import base64
import json
import struct

from standin.calls import Call


def cache_details(call: Call) -> dict:
    return {"cached_tokens": call.cache_read_tokens, "cache_write_tokens": call.cache_write_tokens}


class Chat:
    def read(self, request, body) -> Call:
        limit = body.get("max_completion_tokens") or body.get("max_tokens")
        streamed = body.get("stream", False)
        return Call(request, body, body["model"], streamed, limit, body.get("n") or 1)

    def usage(self, call: Call) -> dict:
        return {
            "prompt_tokens": call.prompt_tokens,
            "completion_tokens": call.output_tokens,
            "total_tokens": call.prompt_tokens + call.output_tokens,
            "prompt_tokens_details": cache_details(call),
        }

    def streams_usage(self, call: Call) -> bool:
        return bool((call.body.get("stream_options") or {}).get("include_usage"))

    def envelope(self, call: Call, kind: str, choice: dict | None) -> dict:
        choices = [choice | {"index": index} for index in range(call.choices)] if choice else []
        fields = {"id": "chatcmpl-1", "object": kind, "created": 1, "model": call.model}
        return fields | {"choices": choices}

    def whole(self, call: Call) -> dict:
        choice: dict = {"message": {"role": "assistant", "content": call.text}}
        choice["finish_reason"] = "length" if call.cut_short else "stop"
        return self.envelope(call, "chat.completion", choice) | {"usage": self.usage(call)}

    def events(self, call: Call):
        kind = "chat.completion.chunk"
        for word in call.words:
            delta = {"role": "assistant", "content": word}
            yield self.envelope(call, kind, {"delta": delta, "finish_reason": None})
        finish = "length" if call.cut_short else "stop"
        yield self.envelope(call, kind, {"delta": {}, "finish_reason": finish})
        if self.streams_usage(call):
            yield self.envelope(call, kind, None) | {"usage": self.usage(call)}
        yield "[DONE]"


class OpenRouterChat(Chat):
    def usage(self, call: Call) -> dict:
        return super().usage(call) | {"cost": float(call.cost), "is_byok": False}

    def streams_usage(self, call: Call) -> bool:
        return True


class Responses:
    def read(self, request, body) -> Call:
        limit = body.get("max_output_tokens")
        if limit is not None and limit < 16:
            raise ValueError("max_output_tokens must be at least 16")
        return Call(request, body, body["model"], body.get("stream", False), limit)

    def item(self, call: Call) -> dict:
        if not call.tool:
            part = {"type": "output_text", "text": call.text, "annotations": []}
            return {"type": "message", "id": "msg_1", "role": "assistant", "content": [part]}
        name, given = call.tool
        if isinstance(given, str):
            return {"type": "custom_tool_call", "call_id": "call_1", "name": name, "input": given}
        item = {"type": "function_call", "call_id": "call_1", "name": name}
        return item | {"arguments": json.dumps(given)}

    def whole(self, call: Call) -> dict:
        return {
            "id": f"resp_{id(call)}",
            "object": "response",
            "created_at": 1,
            "model": call.model,
            "status": "incomplete" if call.cut_short else "completed",
            "output": [self.item(call)],
            "usage": {
                "input_tokens": call.prompt_tokens,
                "input_tokens_details": cache_details(call),
                "output_tokens": call.output_tokens,
                "output_tokens_details": {"reasoning_tokens": 0},
                "total_tokens": call.prompt_tokens + call.output_tokens,
            },
        }

    def events(self, call: Call):
        response, item = self.whole(call), self.item(call)
        opening = {"status": "in_progress", "output": [], "usage": None}
        yield {"type": "response.created", "response": response | opening}
        if not call.tool:
            empty = item | {"content": [item["content"][0] | {"text": ""}]}
            yield {"type": "response.output_item.added", "output_index": 0, "item": empty}
            place = {"item_id": "msg_1", "output_index": 0, "content_index": 0}
            for word in call.words:
                yield {"type": "response.output_text.delta", "delta": word} | place
        yield {"type": "response.output_item.done", "output_index": 0, "item": item}
        yield {"type": f"response.{response['status']}", "response": response}


class Embeddings:
    def read(self, request, body) -> Call:
        return Call(request, body, body["model"], streamed=False, limit=0)

    def whole(self, call: Call) -> dict:
        vector: list[float] | str = [0.25, 0.5]
        if call.body.get("encoding_format") == "base64":
            vector = base64.b64encode(struct.pack("<2f", *vector)).decode()
        return {
            "object": "list",
            "model": call.model,
            "data": [{"object": "embedding", "index": 0, "embedding": vector}],
            "usage": {"prompt_tokens": call.prompt_tokens, "total_tokens": call.prompt_tokens},
        }
