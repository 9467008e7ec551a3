"""What a recorded game pins: the deal, the action list, and everything that each step returns."""

import hashlib

import gymnasium as gym


def fingerprint(env_id, deal, moves):
    pinned = {"deal": deal, "moves": " ".join(moves)}
    for observation, reward in (("default", "score"), ("compact", "win")):
        env = gym.make(f"patience_gym:{env_id}", observation=observation, reward=reward, avoid_loops=False)
        names = env.unwrapped.action_names
        (seen, info) = env.reset(options={"deal": deal})
        pinned["start"] = [" ".join(cards) for cards in (*env.unwrapped.position.piles, env.unwrapped.position.stock)]
        record = [names, seen.tolist(), info["action_mask"].tolist()]
        for move in moves:
            seen, paid, terminated, truncated, info = env.step(names.index(move))
            record.append((seen.tolist(), paid, terminated, truncated, info["action_mask"].tolist(), info["score"]))
        pinned[f"{observation}, {reward}"] = hashlib.sha256(repr(record).encode()).hexdigest()
        pinned["score"] = info["score"]
        pinned["won"] = info["is_success"]
    return pinned
