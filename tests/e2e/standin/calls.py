"""One call to a model, as every API sees it: what was asked, what is answered, what it costs."""

import re
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

from standin.exchange import Request


class Price(NamedTuple):
    """Dollars per million tokens."""

    input: Decimal
    output: Decimal
    cache_read: Decimal
    cache_write: Decimal


# The providers' list prices. They are kept apart from vault's table, which they check.
PRICES = {
    model: Price(*map(Decimal, figures.split()))
    for model, figures in {
        "claude-haiku-4-5": "1 5 0.1 1.25",
        "claude-haiku-4-5-20251001": "1 5 0.1 1.25",
        "claude-sonnet-4-5": "3 15 0.3 3.75",
        "claude-opus-5": "5 25 0.5 6.25",
        "claude-opus-5-6": "4 20 0.2 5",
        "gpt-4o": "2.5 10 1.25 2.5",
        "gpt-4o-mini": "0.15 0.6 0.075 0.15",
        "gpt-5.4": "2.5 15 0.25 2.5",
        "gpt-6.3-astra": "8 40 0.4 10",
        "text-embedding-3-small": "0.02 0 0.02 0.02",
        "gemini-2.5-flash": "0.3 2.5 0.03 0.3",
        "gemini-3.5-flash-lite": "0.3 2.5 0.03 0.3",
        "gemini-3.8-flash": "1.5 7.5 0.15 1.5",
    }.items()
}

BASE64_MEDIA = re.compile(rb"[A-Za-z0-9+/]{20000,}")
TOKENS_PER_IMAGE = 1600


def count_tokens(body: bytes) -> int:
    """A token for every four bytes, and a fixed number for each inline image."""
    text, images = BASE64_MEDIA.subn(b"", body)
    return -(-len(text) // 4) + images * TOKENS_PER_IMAGE


@dataclass
class Call:
    """A test's hook may change anything from `text` on."""

    request: Request
    body: dict
    model: str
    streamed: bool
    limit: int | None  # on each choice's output tokens
    choices: int = 1

    text: str = "Hello from the stand-in."
    tool: tuple[str, dict | str] | None = None  # name and input: sent in place of the text
    tool_uses: int = 1  # at once; only in Anthropic's API
    input_tokens: int = 0  # those neither read from the cache nor written to it
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    wanted_tokens: int = 20  # what each choice would be without a limit
    break_after: int | None = None  # events, after which the connection closes; billed in full

    @property
    def cut_short(self) -> bool:
        return self.limit is not None and self.wanted_tokens > self.limit

    @property
    def output_tokens(self) -> int:
        limit = self.wanted_tokens if self.limit is None else self.limit
        return min(self.wanted_tokens, limit) * self.choices

    @property
    def prompt_tokens(self) -> int:
        return self.input_tokens + self.cache_read_tokens + self.cache_write_tokens

    @property
    def words(self) -> list[str]:
        return re.findall(r"\s*\S+", self.text)

    @property
    def price(self) -> Price | None:
        return PRICES.get(self.model.rpartition("/")[2])

    @property
    def cost(self) -> Decimal:
        tokens = (
            self.input_tokens,
            self.output_tokens,
            self.cache_read_tokens,
            self.cache_write_tokens,
        )
        return sum((n * rate for n, rate in zip(tokens, self.price or ())), Decimal()) / 10**6
