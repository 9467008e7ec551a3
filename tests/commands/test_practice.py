import signal

import pexpect
import pytest

from helpers import COMMAND, NARROW
from patience_agents import solve
from patience_agents.practice.lessons import LESSONS
from patience_agents.practice.table import PracticeTable
from patience_gym import Position

ACES = Position(["AC 4H", "AD 9H", "AH", ""], "AS 2C 3C 4C")
OPEN = Position(["9C 5C", "4D", "AC", "KD", *[""] * 6])


def terminal(*arguments):
    def like_a_foreground_job():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    return pexpect.spawn(
        COMMAND[0],
        [*COMMAND[1:], "play", *arguments],
        encoding="utf-8",
        timeout=90,
        preexec_fn=like_a_foreground_job,
    )


def says(child, line):
    child.sendline(line)
    child.expect_exact("\n> ")
    return child.before


def test_a_whole_game_through_a_terminal():
    deal = next(deal for deal in range(20) if solve("AcesUp-v0", deal=deal).status == "won")
    child = terminal("AcesUp-v0", "--deal", str(deal))
    child.expect_exact("\n> ")
    assert "score 0   stock 48" in child.before
    assert "is not empty" in says(child, "1>2")
    assert "no promise" in says(child, "hint")
    assert "stock 44" in says(child, " Deal ")
    assert "stock 48" in says(child, "undo")
    assert "Won, with a score of 48" in [says(child, move) for move in solve("AcesUp-v0", deal=deal).moves][-1]
    assert "game is over" in says(child, "deal")
    assert "Won" not in says(child, "undo")
    assert "score 0   stock 48" in says(child, "restart")
    child.sendline("quit")
    child.expect(pexpect.EOF)
    assert child.wait() == 0


@pytest.mark.parametrize("leave", ["sendeof", "sendintr"])
def test_leaving_is_clean(leave):
    child = terminal("AcesUp-v0", "--lesson", "1")
    child.expect_exact("\n> ")
    assert "Lesson complete" in says(child, "4>x")
    getattr(child, leave)()
    child.expect(pexpect.EOF)
    assert (child.wait(), "Traceback" in child.before) == (0, False)


def test_watching_an_agent(cli, main_id):
    status, output, _ = cli("play", main_id, "--deal", 1, "--agent", "greedy", "--delay", 0)
    assert status == 0
    assert output.splitlines()[-1].startswith(("Won", "Blocked"))


@pytest.mark.parametrize(
    ("game", "position", "options", "move", "rule"),
    [
        ("AcesUp-v0", ACES, {}, "3>x", "never discarded"),
        ("AcesUp-v0", Position(["AC 4H", "AD 9H", "AH 2S", "AS"]), {}, "2>x", "4H is lower"),
        ("AcesUp-v0", Position(["AC 4H", "AD 9C", "AH 2S", "AS"]), {}, "2>x", "there is none"),
        ("AcesUp-v0", ACES, {}, "4>x", "Pile 4 is empty"),
        ("AcesUp-v0", ACES, {}, "1>1", "different pile"),
        ("AcesUp-v0", ACES, {}, "5>1", "no pile 5"),
        ("AcesUp-v0", ACES, {}, "s>1", "no face-up stock"),
        ("AcesUp-v0", ACES, {}, "end", "not over"),
        ("AcesUp-v0", ACES, {}, "♥²", "not a move"),
        ("AcesUp-v0", ACES, NARROW, "3>4", "lone_moves"),
        ("AcesUp-v0", ACES, NARROW, "1>4", "forced_discards"),
        ("AcesUp-v0", ACES, NARROW, "deal", "forced_discards"),
        ("UpAndUp-v0", OPEN, {}, "2>1", "4D needs a 3, not 5C"),
        ("UpAndUp-v0", OPEN, {}, "3>4", "Aces are low"),
        ("UpAndUp-v0", OPEN, {}, "1>10", "stays empty"),
        ("UpAndUp-v0", OPEN, {}, "1>x", "Nothing is discarded"),
    ],
)
def test_a_refusal_names_the_rule(game, position, options, move, rule):
    table = PracticeTable(game, {"position": position}, options)
    assert rule in table.respond(move)
    assert table.env.position == position


@pytest.mark.parametrize(
    ("number", "moves", "learned"),
    [
        (1, ["4>x"], True),
        (2, ["4>x"], True),
        (3, ["3>4", "2>x"], True),
        (3, ["3>4"], False),
        (3, ["1>4"], False),
        (4, ["deal"], True),
        (4, ["1>2"], False),
    ],
)
def test_a_lesson_checks_its_point(number, moves, learned):
    table = PracticeTable("AcesUp-v0", {"position": LESSONS[number].position}, {}, LESSONS[number])
    assert "Lesson complete" not in table.view()
    *_, last = map(table.respond, moves)
    assert (len(table.history), "Lesson complete" in last) == (len(moves), learned)


@pytest.mark.parametrize("number", LESSONS)
def test_a_lesson_can_be_won_and_is_complete_once(number):
    lesson = LESSONS[number]
    table = PracticeTable("AcesUp-v0", {"position": lesson.position}, {}, lesson)
    answers = list(map(table.respond, solve("AcesUp-v0", position=lesson.position).moves))
    assert ("".join(answers).count("Lesson complete"), "Won" in answers[-1]) == (1, True)
    table.respond("restart")
    assert "".join(table.respond("redo") for _ in answers).count("Lesson complete") == 1


def test_the_lessons_lead_to_a_full_game():
    table = PracticeTable("AcesUp-v0", {"position": LESSONS[1].position}, {}, LESSONS[1])
    headings = [table.respond("next").split(":")[0].split(", deal")[0].strip() for _ in LESSONS]
    assert (headings, len(table.env.position.stock)) == (["Lesson 2", "Lesson 3", "Lesson 4", "Aces Up"], 48)


def test_the_rules_fit_one_page(cli, env_id):
    lines = cli("rules", env_id)[1].splitlines()
    assert 10 < len(lines) <= 32
    assert any(move in line for line in lines for move in ("`2>3`", "`7H>f`", "`6S+7H`"))
