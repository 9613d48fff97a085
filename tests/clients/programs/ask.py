"""ask.py anthropic|openai|google: prints a plain and a streamed answer from that SDK."""

import sys

MESSAGES = [{"role": "user", "content": "Hello"}]


def anthropic():
    from anthropic import Anthropic

    client = Anthropic()
    request = dict(model="claude-sonnet-4-5", max_tokens=1024, messages=MESSAGES)
    print(client.messages.create(**request).content[0].text)
    with client.messages.stream(**request) as stream:
        print(stream.get_final_text())


def openai():
    from openai import OpenAI

    client = OpenAI()
    print(client.responses.create(model="gpt-5.4", input="Hello").output_text)
    chunks = client.chat.completions.create(model="gpt-5.4", messages=MESSAGES, stream=True)
    print("".join(chunk.choices[0].delta.content or "" for chunk in chunks))


def google():
    from google.genai import Client

    client = Client()
    request = dict(model="gemini-2.5-flash", contents="Hello")
    print(client.models.generate_content(**request).text)
    print("".join(chunk.text for chunk in client.models.generate_content_stream(**request)))


if __name__ == "__main__":
    globals()[sys.argv[1]]()
