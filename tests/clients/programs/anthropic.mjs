// Prints a plain and a streamed answer from Anthropic's SDK.
import Anthropic from "@anthropic-ai/sdk";

const { messages } = new Anthropic();
const request = {
  model: "claude-sonnet-4-5",
  max_tokens: 1024,
  messages: [{ role: "user", content: "Hello" }],
};

console.log((await messages.create(request)).content[0].text);
console.log(await messages.stream(request).finalText());
