"""A trial: episodes that are run to a protocol, scored and recorded."""
