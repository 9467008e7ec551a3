"""How fast the solver proves best scores under the narrow Aces Up rules, on one core."""

import resource
import shlex
import subprocess
import time

from figures import parser_for, report
from timing import Measured, use_one_core

from patience_agents import solve_many

NARROW = {"lone_moves": False, "forced_discards": True}


def our_rate(deals: range) -> float:
    """Through the public function, with the moves of every solution spelled out."""
    began = time.process_time()
    if not all(solution.proven for solution in solve_many("AcesUp-v0", deals=deals, env_options=NARROW, workers=1)):
        raise SystemExit("a best score was left unproven")
    return len(deals) / (time.process_time() - began)


def peer_rate(command: str, deals: int) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(shlex.split(command), check=True, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return deals / (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("--deals", type=int, default=20_000, help="in each round")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--peer", help="a command that solves as many random deals, to be timed in turn with ours")
    arguments = parser.parse_args()
    use_one_core()
    our_rate(range(10))
    ours = Measured([])
    theirs = Measured([])
    for first in range(0, arguments.rounds * arguments.deals, arguments.deals):
        ours.rounds.append(our_rate(range(first, first + arguments.deals)))
        if arguments.peer:
            theirs.rounds.append(peer_rate(arguments.peer, arguments.deals))
    peer = (theirs.show(), (ours / theirs).show(suffix="×")) if arguments.peer else ("not given", "")
    report("solver-peer", ["our deals per CPU-second", "the peer's", "ratio"], [(ours.show(), *peer)])
