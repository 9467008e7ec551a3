"""Playing agents on numbered deals, and the statistics of the results."""
