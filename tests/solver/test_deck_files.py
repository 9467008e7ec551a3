import json
import zipfile

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from helpers import DECK
from model import PACK
from patience_agents import pysol_deck, read_decks

OTHER = " ".join(reversed(PACK))
LAYOUTS = [
    f"{DECK}\n{OTHER}",
    f"deck\n{DECK}\n\n{OTHER}\n\n",
    f"Décks for the café, 2026\n\n# a comment\n{DECK}  # the first\n// another\n{OTHER}\n",
    f"{DECK.replace(' ', ',')},,\n,,,\n{OTHER.replace(' ', chr(9))}\n",
    f'name,Deck,note\nRené,{DECK},\n,,\nAS,{OTHER},"two\nlines"\n',
    f'sep=;\nMy decks;;\n"#";" deck "\n1;"{DECK.replace(" ", ";")}"\n# no\n2;{OTHER}\n',
    f"deck\tbest\n{DECK.replace(' ', ', ')}\t48\ndeck\tbest\n{OTHER}\t3\n",
    f"id,deck\n1,{DECK}\n#2,{OTHER}\n",
    f"Class 4C\nDeck #1: {DECK}\nDeck #2: {OTHER}\n",
    f'note,deck\n"one\n# two",{DECK}\nx,"{OTHER}"\n',
    json.dumps([PACK, PACK[::-1]]),
    json.dumps([DECK, OTHER], indent=2),
    json.dumps({"decks": [{"deck": DECK}, {"deck": PACK[::-1]}]}, indent=1),
    json.dumps(PACK, indent=2) + "\n" + json.dumps(PACK[::-1], indent=2),
    f"[my decks]\n{PACK}\n{json.dumps(PACK[::-1])}\n",
    json.dumps({"deck": DECK, "decks": [OTHER]}),
    json.dumps([{"Decks": [DECK]}, {"decks": [], "deck": PACK[::-1]}]),
    f"Two decks:\n```json\n{json.dumps([{'name': 'a', 'deck': DECK}, {'deck': OTHER}], indent=1)}\n```\n",
    f"// mine\n{json.dumps({'name': 'a', 'deck': DECK})}\n# yours\n{json.dumps({'name': 'b', 'deck': OTHER})}",
]
SUIT_FIRST = " ".join(card[::-1] for card in PACK)
ROWS = "\n".join(" ".join(PACK[start : start + 4]) for start in range(0, 52, 4))


@pytest.mark.filterwarnings("error")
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
        (f'id,deck,note\n1,{DECK},"oops\n2,{OTHER},\n', "line 2: a quote is not closed"),
        (f'id,deck,note\n1,{DECK},"oops\n2,{OTHER},\n3,{DECK},"fine"\n', "line 2: a quote is not closed"),
        (f'id,deck,note\n1,{DECK},"oops\n' + f"2,{OTHER},\n" * 2000, "line 2: a quote is not closed"),
        (f"{SUIT_FIRST}\n{DECK}\n", "line 1: unknown card 'CA'"),
        (f"Deck,{DECK.replace(' ', ',')}\n{DECK}\n", "line 1: unknown card 'Deck'"),
        (f"{DECK.replace(' ', '')}\n{DECK}\n", "line 1: unknown card"),
        (ROWS, "line 1: .*one line.*dealing order"),
        ("\n".join(PACK), "line 1: .*one line.*dealing order"),
        (f"{DECK[:119]}\n{DECK[120:]}", "line 1: .*one line.*dealing order"),
        (json.dumps([PACK[:26], PACK[26:]]), "line 1: this JSON holds piles"),
        (json.dumps([PACK[:40], PACK[40:50], PACK[50:], []], indent=1), "holds piles"),
        (json.dumps({"piles": ["AC", "AD", "AH 2H", "AS"], "stock": " ".join(PACK[8:])}), "holds piles"),
        (json.dumps({"piles": [["AC"], ["AD"]], "stock": PACK[2:]}), "holds piles"),
        (json.dumps([PACK])[:-40], "line 1: this is not valid JSON"),
        (json.dumps({"decks": [PACK]}, indent=1).replace('"AH",', '"AH"'), "line 7: this is not valid JSON"),
        (json.dumps([DECK, DECK[3:]]), "deck 2 of the list.*missing AC"),
        (f'{{"deck": "{DECK}", "deck": "{OTHER}"}}', "the key 'deck' comes twice"),
        (f'# mine\n\n{{"name": "a",\n"deck": "{DECK}",}}', "line 4: this is not valid JSON"),
        (json.dumps({"name": "a", "cards": DECK}), "line 1: this object has no 'deck'"),
    ],
    ids=range(27),
)
def test_a_bad_line_is_named(tmp_path, text, cause):
    (tmp_path / "decks").write_text(text)
    with pytest.raises(ValueError, match=cause):
        list(read_decks(tmp_path / "decks"))


@pytest.mark.parametrize(
    "text",
    [
        f"#1 {OTHER}\n{DECK}",
        f"{DECK} // {OTHER}",
        f"id,deck\n# 1,{OTHER}\n2,{DECK}",
        f"{' '.join(map(str, range(52)))}\n{DECK}",
        json.dumps({"deck": DECK, "deck2": OTHER}),
        f"# {OTHER}\n{json.dumps({'deck': DECK})}",
        f"{json.dumps({'deck': DECK})}\n// {json.dumps({'deck': OTHER})}",
    ],
    ids=range(7),
)
def test_a_line_that_might_hold_a_deck_is_not_skipped_in_silence(tmp_path, text):
    (tmp_path / "decks").write_text(text)
    with pytest.warns(UserWarning, match=r"line \d: skipped"):
        assert list(read_decks(tmp_path / "decks")) == [tuple(PACK)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le"])
def test_suit_symbols_are_read_as_the_byte_order_mark_says(tmp_path, encoding):
    text = "\ufeff" + DECK.translate(str.maketrans("CDHS", "♣♦♥♠")) + "\r\n"
    (tmp_path / "decks").write_bytes(text.encode(encoding))
    assert list(read_decks(tmp_path / "decks")) == [tuple(PACK)]


def test_json_that_is_cut_off_between_decks_is_not_read_in_silence(tmp_path):
    (tmp_path / "decks").write_text(f"[\n{json.dumps(PACK)},\n")
    with pytest.warns(UserWarning, match="not valid JSON.*some may be missing"):
        assert list(read_decks(tmp_path / "decks")) == [tuple(PACK)]


def test_suit_symbols_may_first_appear_late_in_a_file(tmp_path):
    (tmp_path / "decks").write_text(f"{DECK}\n" * 1000 + DECK.replace("S", "♠"), "utf-8")
    assert list(read_decks(tmp_path / "decks")) == [tuple(PACK)] * 1001


def test_a_workbook_is_named_as_one(tmp_path):
    with zipfile.ZipFile(tmp_path / "decks.xlsx", "w", zipfile.ZIP_DEFLATED) as workbook:
        workbook.writestr("xl/sharedStrings.xml", DECK)
    with pytest.raises(ValueError, match=r"not a text file.*\.xlsx.*CSV"):
        list(read_decks(tmp_path / "decks.xlsx"))


def test_pysol_numbers_are_read_as_it_shows_them():
    assert pysol_deck("#00000012345678901234") == pysol_deck(12345678901234)
    assert pysol_deck("ms24") == pysol_deck("#00024") == pysol_deck(24)
    assert pysol_deck("ms1")[:4] == ("JD", "2D", "9H", "JC")  # Microsoft FreeCell's first game
    assert pysol_deck("ms100000") != pysol_deck(100000)
    for bad in ("-1", "1.5", "ms", "ms" + "9" * 12, "9" * 5000):
        with pytest.raises(ValueError, match="number of a PySolFC deal"):
            pysol_deck(bad)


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
