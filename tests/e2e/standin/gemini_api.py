"""Google's Gemini API."""

from standin.calls import Call


class GenerateContent:
    def read(self, request, body) -> Call:
        model, _, verb = request.path.rpartition("/")[2].partition(":")
        config = body.get("generationConfig") or body.get("generation_config") or {}
        limit = config.get("maxOutputTokens") or config.get("max_output_tokens")
        choices = config.get("candidateCount") or config.get("candidate_count") or 1
        return Call(request, body, model, verb == "streamGenerateContent", limit, choices)

    def chunk(self, call: Call, text: str, last: bool) -> dict:
        part: dict = {"text": text}
        if call.tool:
            part = {"functionCall": {"name": call.tool[0], "args": call.tool[1]}}
        candidate: dict = {"content": {"role": "model", "parts": [part]}}
        if last:
            candidate["finishReason"] = "MAX_TOKENS" if call.cut_short else "STOP"
        output = call.output_tokens if last else 1
        return {
            "candidates": [candidate | {"index": index} for index in range(call.choices)],
            "modelVersion": call.model,
            "usageMetadata": {
                "promptTokenCount": call.prompt_tokens,
                "cachedContentTokenCount": call.cache_read_tokens,
                "candidatesTokenCount": output,
                "totalTokenCount": call.prompt_tokens + output,
            },
        }

    def whole(self, call: Call) -> dict:
        return self.chunk(call, call.text, last=True)

    def events(self, call: Call):
        words = [""] if call.tool else call.words
        for number, word in enumerate(words, 1):
            yield self.chunk(call, word, last=number == len(words))
