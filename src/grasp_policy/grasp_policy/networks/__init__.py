"""One module for each `network.kind`, and the parts that they share."""
