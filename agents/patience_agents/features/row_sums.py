"""Adding up the embeddings that the cards pick, and the gradient of that sum."""

import numpy as np

from patience_gym.lowlevel import bits, compiled

WIDTH = 64  # of an embedding
COUNTS = 14  # a count picks one of so many rows, and the last serves for all higher counts
CARD_SHARE = np.float32(1 / 8)  # each card's weight in the total, which keeps that near 1


@compiled
def sum_rows(
    embeddings: np.ndarray, rows: np.ndarray, ends: np.ndarray, features: np.ndarray, gradient: np.ndarray
) -> None:
    """Write one position's features, or add to the gradient of the embeddings.

    Args:
        embeddings: the matrix, flattened.
        rows: the rows that all cards share, followed by each card's own.
        ends: where each of those lists ends in `rows`.
        features: the output. In the backward pass it is an input, which holds the gradient of the features.
        gradient: empty in the forward pass, and as long as `embeddings` in the backward pass.
    """
    is_backward = len(gradient) > 0
    shared = bits.scratch(WIDTH, np.float32)
    of_card = bits.scratch(WIDTH, np.float32)
    total = bits.scratch(WIDTH, np.float32)
    for unit in range(WIDTH):
        shared[unit] = total[unit] = 0
    for index in range(ends[0]):
        bits.add_floats(embeddings, rows[index] * WIDTH, shared, 0, WIDTH)

    for card in range(1, len(ends)):
        own = range(np.uint64(ends[card - 1]), np.uint64(ends[card]))
        bits.copy_bytes(shared, 0, of_card, 0, WIDTH)
        for index in own:
            bits.add_floats(embeddings, rows[index] * WIDTH, of_card, 0, WIDTH)
        if is_backward:
            for unit in range(WIDTH):
                of_card[unit] = CARD_SHARE * features[unit] if of_card[unit] > 0 else np.float32(0)
            for index in own:
                bits.add_floats(of_card, 0, gradient, rows[index] * WIDTH, WIDTH)
            bits.add_floats(of_card, 0, total, 0, WIDTH)
        else:
            for unit in range(WIDTH):
                total[unit] += of_card[unit] if of_card[unit] > 0 else np.float32(0)

    if is_backward:
        for index in range(ends[0]):
            bits.add_floats(total, 0, gradient, rows[index] * WIDTH, WIDTH)
    else:
        for unit in range(WIDTH):
            features[unit] = CARD_SHARE * total[unit]
