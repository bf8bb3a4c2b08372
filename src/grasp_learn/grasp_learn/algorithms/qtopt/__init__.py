"""Method `qtopt`: QT-Opt (Kalashnikov et al., 2018)."""
