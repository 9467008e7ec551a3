"""Pictures of a game.

A `Scene` holds what a player sees, and a `Layout` says where each card of it lies. SVG, pixels and the pages of
`patience_agents` are all drawn from that layout. Text is written from the scene.
"""
