"""Files, folders and the formats of what is kept in them."""
