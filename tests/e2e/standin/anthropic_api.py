"""Anthropic's Messages API."""

import json

from standin.calls import Call


class Messages:
    def read(self, request, body) -> Call:
        thinking = body.get("thinking", {}).get("budget_tokens")
        if thinking is not None and not 1024 <= thinking < body["max_tokens"]:
            raise ValueError("thinking.budget_tokens must be from 1024 to below max_tokens")
        return Call(request, body, body["model"], body.get("stream", False), body["max_tokens"])

    def whole(self, call: Call) -> dict:
        block: dict = {"type": "text", "text": call.text}
        if call.tool:
            block = {"type": "tool_use", "id": "toolu_1", "name": call.tool[0]}
            block["input"] = call.tool[1]
        stop = "max_tokens" if call.cut_short else "tool_use" if call.tool else "end_turn"
        return {
            "id": f"msg_{id(call)}",
            "type": "message",
            "role": "assistant",
            "model": call.model,
            "content": [block],
            "stop_reason": stop,
            "stop_sequence": None,
            "usage": {
                "input_tokens": call.input_tokens,
                "cache_read_input_tokens": call.cache_read_tokens,
                "cache_creation_input_tokens": call.cache_write_tokens,
                "output_tokens": call.output_tokens,
            },
        }

    def events(self, call: Call):
        message = self.whole(call)
        opening = {"content": [], "stop_reason": None}
        opening["usage"] = message["usage"] | {"output_tokens": 1}
        empty: dict = {"text": ""}
        deltas = [{"type": "text_delta", "text": word} for word in call.words]
        if call.tool:
            empty = {"input": {}}
            deltas = [{"type": "input_json_delta", "partial_json": json.dumps(call.tool[1])}]
        yield {"type": "message_start", "message": message | opening}
        block = message["content"][0] | empty
        yield {"type": "content_block_start", "index": 0, "content_block": block}
        for delta in deltas:
            yield {"type": "content_block_delta", "index": 0, "delta": delta}
        yield {"type": "content_block_stop", "index": 0}
        yield {
            "type": "message_delta",
            "delta": {"stop_reason": message["stop_reason"], "stop_sequence": None},
            "usage": {"output_tokens": call.output_tokens},
        }
        yield {"type": "message_stop"}
