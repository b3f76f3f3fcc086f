"""What a session gives back."""

import base64
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, slots=True)
class Tool:
    name: str
    description: str
    parameters: dict[str, Any]


@dataclass(frozen=True, slots=True, repr=False)
class Image:
    mime_type: str
    data: bytes

    def __repr__(self) -> str:
        return f"<{self.mime_type} of {len(self.data)} bytes>"


@dataclass(frozen=True, slots=True)
class Result:
    """`text` is all that a model should read. The other fields are those that `snug call` prints."""

    text: str
    output: Any = None
    error: Any = None
    kind: str | None = None
    exit: int = 0
    signal: str | None = None
    truncated: int = 0
    notes: tuple[str, ...] = ()
    images: tuple[Image, ...] = ()

    @property
    def ok(self) -> bool:
        return self.error is None and self.exit == 0

    def __str__(self) -> str:
        return self.text


def result_of(reply: dict[str, Any]) -> Result:
    if "error" in reply:
        message = reply["error"]["message"]
        return Result(f"sandbox error: {message}", error=message, kind="request")
    first, *rest = reply["result"]["content"]
    images = tuple(Image(part["mimeType"], base64.b64decode(part["data"])) for part in rest)
    # The server leaves the fields out when the text is just the output.
    fields = reply["result"]["_meta"].get("snug/result")
    if fields is None:
        return Result(first["text"], first["text"], images=images)
    return Result(first["text"], fields.get("output"), fields.get("error"), fields.get("kind"), fields.get("exit", 0),
                  fields.get("signal"), fields.get("truncated", 0), tuple(fields.get("notes", ())), images)
