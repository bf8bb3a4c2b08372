"""Programs that drive a graph: trials, the calibration tour, diagnostics and fine-tuning."""
