import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from helpers import DECK
from model import PACK
from patience_agents import read_decks

OTHER = " ".join(reversed(PACK))
LAYOUTS = [
    f"{DECK}\n{OTHER}",
    f"deck\n{DECK}\n\n{OTHER}\n\n",
    f"Décks for the café, 2026\n\n# a comment\n{DECK}  # the first\n// another\n{OTHER}\n",
    f"{DECK.replace(' ', ',')},,\n,,,\n{OTHER.replace(' ', chr(9))}\n",
    f'name,Deck,note\nRené,{DECK},\n,,\nAS,{OTHER},"two\nlines"\n',
    f'sep=;\nMy decks;;\n"#";" deck "\n1;"{DECK.replace(" ", ";")}"\n# no\n2;{OTHER}\n',
    f"deck\tbest\n{DECK.replace(' ', ', ')}\t48\ndeck\tbest\n{OTHER}\t3\n",
]


@pytest.mark.parametrize("text", LAYOUTS, ids=range(len(LAYOUTS)))
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_files_are_read_as_people_save_them(tmp_path, text, encoding, line_end):
    (tmp_path / "decks").write_bytes(text.replace("\n", line_end).encode(encoding))
    assert [" ".join(deck) for deck in read_decks(tmp_path / "decks")] == [DECK, OTHER]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"{DECK}\n\n{DECK[:-3]}\n", "line 3: .*missing KS"),
        (f"Title\n{DECK.replace('AC', 'XX')}\n{DECK}\n", "line 2: unknown card 'XX'"),
        (f"{DECK.replace(' ', '-')}\n{DECK}\n", "line 1: unknown card"),
        (f"{DECK}\nthe end\n", "line 2: unknown card 'the'"),
        (f"id,deck\n1,{DECK}\n2,\n", "line 3: its deck column is empty"),
        (f"id,deck\n1,{DECK} AC\n", "line 2: repeated card: AC"),
        ("AC " * 1_000_000, "line 1: longer than"),
        ("just a title\n", "holds no decks"),
    ],
    ids=range(8),
)
def test_a_bad_line_is_named(tmp_path, text, cause):
    (tmp_path / "decks").write_text(text)
    with pytest.raises(ValueError, match=cause):
        list(read_decks(tmp_path / "decks"))


def test_files_are_streamed(tmp_path):
    (tmp_path / "decks").write_text(f"{DECK}\nnot a deck\n")
    assert next(read_decks(tmp_path / "decks")) == tuple(PACK)


PIECES = [DECK.encode(), b"deck", b"\n", b"\r", b",", b";", b'"', b"#", b"\0", b"\xff\xfe", b"\x81"]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(PIECES) | st.binary(max_size=6)).map(b"".join))
def test_any_bytes_give_decks_or_a_clear_error(tmp_path, content):
    (tmp_path / "decks").write_bytes(content)
    try:
        is_sound = all(sorted(deck) == sorted(PACK) for deck in read_decks(tmp_path / "decks"))
    except ValueError as error:
        is_sound = str(error).startswith(str(tmp_path / "decks"))
    assert is_sound
