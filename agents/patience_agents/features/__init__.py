"""The generic features, by which a network reads a position of any game.

Each card picks rows from one matrix of learned embeddings: a row for each fact about the card. Its rows are added up
and go through a ReLU, and the results are added over the cards. So the order of piles and suits cannot matter.
Where a card may have copies, runs of cards pick the rows instead.
"""
