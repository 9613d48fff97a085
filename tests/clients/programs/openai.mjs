// Prints a plain and a streamed answer from OpenAI's SDK, and makes an embedding.
import OpenAI from "openai";

const { responses, embeddings } = new OpenAI();
const request = { model: "gpt-5.4", input: "Hello" };

console.log((await responses.create(request)).output_text);
for await (const event of await responses.create({ ...request, stream: true })) {
  process.stdout.write(event.delta ?? "");
}
await embeddings.create({ model: "text-embedding-3-small", input: "Hello" });
