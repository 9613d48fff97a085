// Prints a plain and a streamed answer from Google's SDK.
import { GoogleGenAI } from "@google/genai";

const { models } = new GoogleGenAI({});
const request = { model: "gemini-2.5-flash", contents: "Hello" };

console.log((await models.generateContent(request)).text);
for await (const chunk of await models.generateContentStream(request)) {
  process.stdout.write(chunk.text);
}
