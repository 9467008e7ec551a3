"""All that `patience_agents` may use of the environments, beyond their public names.

The linter holds the agents to this list. Nothing here is promised to users.
"""
# ruff: noqa: F401

from patience_gym.api import EngineAPI
from patience_gym.cards import CODES, NAMES, PACK, RANKS, SUITS, Cards
from patience_gym.config import GameConfig
from patience_gym.dialogue import RETRIES, Dialogue, instructions
from patience_gym.engine.batch import Engine, Step, check_moves, warn_of_clearing
from patience_gym.engine.behaviour import HIGHEST_SCORE
from patience_gym.engine.decoding import CANNOT_ARISE, NO_FACE_UP, read_compact
from patience_gym.engine.hash_set import add_hash, add_key, clear_keys, prefetch_key
from patience_gym.engine.kernels import advance, is_cleared_but_lost, is_won, start_laid_out
from patience_gym.engine.keys import (
    ANY_ORDER,
    ANY_PARENT,
    ANY_TURN,
    EXACT,
    KEEP_SUITS,
    KEY_WORDS,
    MAX_KEY_WORDS,
    hash_key,
    hash_loose_key,
    hash_words,
    key_words,
    quick_hash,
    write_key,
)
from patience_gym.engine.loops import MEMORY, MOST_IDLE
from patience_gym.engine.masks import MASK_ROOM, list_legal
from patience_gym.engine.observation import empty_observations, has_unseen, space, write_compact
from patience_gym.engine.progress import stage_of, undealt
from patience_gym.engine.reading import Reader
from patience_gym.engine.relabelling import relabel
from patience_gym.engine.render import RENDER_METADATA, check_render_mode, note_move, render_slot, scene_of
from patience_gym.engine.starts import begin_all, check_deals, list_starts, read_start, starts_as_json, starts_from_json
from patience_gym.engine.symmetry import HOLDS, check_symmetries, check_symmetries_on_deals, find_asymmetry
from patience_gym.engine.threads import in_slices
from patience_gym.engine.unseen import count_unknown, guess_stock, hide_draws, list_unknown
from patience_gym.env import PatienceEnv
from patience_gym.game import LONGEST_STEP_LIMIT, NAMESPACE, SHEET_WIDTH, STEP_LIMIT, Reference, find_game
from patience_gym.jit import bits
from patience_gym.jit.compiler import RULES_IN_PYTHON, cache_of, compiled, inlined, kernel_of
from patience_gym.jit.conversions import signed
from patience_gym.jit.fingerprint import fingerprint
from patience_gym.jit.mistakes import refuse
from patience_gym.migrations import upgrade_records
from patience_gym.notation import read_move
from patience_gym.options import Option, check_count, refuse_unknown, suggestion
from patience_gym.prose import ReplyReader
from patience_gym.rendering.layout import Layout
from patience_gym.rendering.raster import to_pixels, to_png
from patience_gym.rendering.scene import DISCARDS, REMOVED, STOCK, Location, Place
from patience_gym.rendering.shapes import SUIT_POLYGONS
from patience_gym.rules import chance
from patience_gym.rules.base import members_of
from patience_gym.rules.by_address import ANY_GAME, attach, describe, link_dominances, link_losses
from patience_gym.rules.chance import FIRST_UNNUMBERED_DEAL, STRIDE, draw, scramble
from patience_gym.rules.dominances import numbers_of
from patience_gym.rules.face_down import face_down, is_covered
from patience_gym.rules.inheritance import claimed, first_with_its_play
from patience_gym.rules.kinds import RUN_KINDS, Action
from patience_gym.rules.movable import find_movable
from patience_gym.rules.objections import at_position
from patience_gym.rules.positions import spell
from patience_gym.rules.protocol import CompiledRules
from patience_gym.rules.reasons import Referee, count_moved
from patience_gym.rules.record import (
    FEW_MOVES,
    MAX_CODES,
    MAX_MOVES,
    MAX_PLACES,
    NONE,
    OUT_OF_PLAY,
    RECORD,
    UNSEEN,
    Record,
    goes_by_face,
    has_cards,
    has_resigned,
    height,
    rank,
    suit,
)
from patience_gym.rules.stock import next_in_stock, stock_size
from patience_gym.sampling import MoveSpace, pick_legal
from patience_gym.simulator import Afterstates
