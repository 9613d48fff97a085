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
        blocks: list[dict] = [{"type": "text", "text": call.text}]
        if call.tool:
            use = {"type": "tool_use", "name": call.tool[0], "input": call.tool[1]}
            blocks = [use | {"id": f"toolu_{number}"} for number in range(call.tool_uses)]
        stop = "max_tokens" if call.cut_short else "tool_use" if call.tool else "end_turn"
        return {
            "id": f"msg_{id(call)}",
            "type": "message",
            "role": "assistant",
            "model": call.model,
            "content": blocks,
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
        for index, block in enumerate(message["content"]):
            yield {"type": "content_block_start", "index": index, "content_block": block | empty}
            for delta in deltas:
                yield {"type": "content_block_delta", "index": index, "delta": delta}
            yield {"type": "content_block_stop", "index": index}
        yield {
            "type": "message_delta",
            "delta": {"stop_reason": message["stop_reason"], "stop_sequence": None},
            "usage": {"output_tokens": call.output_tokens},
        }
        yield {"type": "message_stop"}
