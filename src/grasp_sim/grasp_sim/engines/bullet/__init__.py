"""The `bullet` engine, or examiner: a second simulator that is used only for scoring."""
