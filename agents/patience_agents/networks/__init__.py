"""A network for any game, in torch's own operations. `card_facts` reads a position, and `card_network` learns."""
