import signal

import pexpect
import pytest

from command_line import run_command
from helpers import COMMAND
from patience_agents import solve
from patience_agents.practice.lessons import LESSONS
from patience_agents.practice.table import PracticeTable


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


def test_a_whole_game_in_the_terminal():
    deal, solution = next((deal, one) for deal in range(20) if (one := solve("AcesUp-v0", deal=deal)).status == "won")
    typed = ["1>2", "hint", " Deal ", "undo", *solution.moves, "deal", "undo", "restart", "quit"]
    status, output, _ = run_command("play", "AcesUp-v0", "--deal", deal, typed="\n".join(typed))
    start, refused, hint, dealt, undone, *_, won, too_late, before_the_win, restarted, _ = output.split("\n> ")
    assert status == 0
    assert "score 0   stock 48" in start
    assert "only to an empty pile" in refused
    assert "no promise" in hint
    assert "stock 44" in dealt
    assert "stock 48" in undone
    assert "Won, with a score of 48" in won
    assert "game is over" in too_late
    assert "Won" not in before_the_win
    assert "score 0   stock 48" in restarted


@pytest.mark.parametrize("leave", ["sendeof", "sendintr"])
def test_leaving_is_clean(leave):
    child = terminal("AcesUp-v0", "--lesson", "1")
    child.expect_exact("\n> ")
    assert "Lesson complete" in says(child, "4>x")
    getattr(child, leave)()
    child.expect(pexpect.EOF)
    assert (child.wait(), "Traceback" in child.before) == (0, False)


@pytest.mark.parametrize("game", ["AcesUp-v0", "UpAndUpStock-v0"])
def test_watching_an_agent(game):
    status, output, _ = run_command("play", game, "--deal", 1, "--agent", "greedy", "--delay", 0)
    assert status == 0
    assert output.splitlines()[-1].startswith(("Won", "Blocked"))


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
    table = PracticeTable("AcesUp-v0", {"lesson": number})
    assert "Lesson complete" not in table.view()
    *_, last = map(table.respond, moves)
    assert (len(table.played), "Lesson complete" in last) == (len(moves), learned)


@pytest.mark.parametrize("number", LESSONS)
def test_a_lesson_can_be_won_and_is_complete_once(number):
    lesson = LESSONS[number]
    table = PracticeTable("AcesUp-v0", {"lesson": number})
    answers = list(map(table.respond, solve("AcesUp-v0", position=lesson.position).moves))
    assert ("".join(answers).count("Lesson complete"), "Won" in answers[-1]) == (1, True)
    table.respond("restart")
    assert "".join(table.respond("redo") for _ in answers).count("Lesson complete") == 1


def test_the_lessons_lead_to_a_full_game():
    table = PracticeTable("AcesUp-v0", {"lesson": 1})
    headings = [table.respond("next").split(":")[0].split(", deal")[0].strip() for _ in LESSONS]
    assert (headings, len(table.env.position.stock)) == (["Lesson 2", "Lesson 3", "Lesson 4", "Aces Up"], 48)


def test_the_rules_fit_one_page(env_id):
    lines = run_command("rules", env_id).output.splitlines()
    assert 10 < len(lines) <= 32
    assert any(move in line for line in lines for move in ("`2>3`", "`2>5`", "`7H>f`", "`6S+7H`"))
