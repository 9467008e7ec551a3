"""All that a page may ask of the table. Anything else is refused before it can change a thing."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

Short = Annotated[str, Field(max_length=60)]


class _Message(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")

    version: int  # of the position that the page was showing


class Command(_Message):
    type: Literal["open", "undo", "redo", "restart", "new", "next", "hint", "stop", "review", "close", "hindsight"]


class Named(_Message):
    type: Literal["move"]
    move: Short


class Drop(_Message):
    type: Literal["drop"]
    card: Short
    place: int | Short | None  # None asks for the obvious move


class Deal(_Message):
    type: Literal["deal"]
    number: Short  # as it was typed
    pysol: bool


class Numbered(_Message):
    type: Literal["lesson", "jump"]
    number: Annotated[int, Field(ge=0)]


class Choose(_Message):
    type: Literal["choose"]
    agents: Annotated[list[str], Field(max_length=2)]


class Let(_Message):
    type: Literal["step", "run"]
    agent: str


Message = Command | Named | Drop | Deal | Numbered | Choose | Let
_MESSAGES: TypeAdapter[Message] = TypeAdapter(Annotated[Message, Field(discriminator="type")])


def read_message(content: Any) -> Message:
    """From JSON text, or what has been parsed of it."""
    try:
        return _MESSAGES.validate_json(content) if isinstance(content, bytes) else _MESSAGES.validate_python(content)
    except ValidationError as error:
        first = error.errors()[0]
        raise ValueError(f"That message is malformed: {first['msg']:.200}.") from None
