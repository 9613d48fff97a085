// ask.mjs anthropic|openai plain|stream COUNT: makes COUNT ten-cent calls at once through the
// official SDK, with its defaults, and prints each answer or error as a line of JSON.
import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";

const [provider, mode, count] = process.argv.slice(2);
const stream = mode === "stream";
const messages = [{ role: "user", content: "Hello" }];

async function join(events, textOf) {
  let text = "";
  for await (const event of events) text += textOf(event) ?? "";
  return text;
}

const ask = {
  async anthropic() {
    const request = { model: "claude-opus-5", max_tokens: 3990, messages, stream };
    const reply = await new Anthropic().messages.create(request);
    return stream ? join(reply, (event) => event.delta?.text) : reply.content[0].text;
  },
  async openai() {
    const request = { model: "gpt-4o", max_completion_tokens: 9990, messages, stream };
    const reply = await new OpenAI().chat.completions.create(request);
    if (!stream) return reply.choices[0].message.content;
    // Like most programs that did not ask for usage, this expects a choice in every chunk.
    return join(reply, (chunk) => chunk.choices[0].delta.content);
  },
}[provider];

for (const { value, reason } of await Promise.allSettled(Array.from({ length: count }, ask))) {
  console.log(JSON.stringify({ text: value, status: reason?.status, error: reason?.message }));
}
