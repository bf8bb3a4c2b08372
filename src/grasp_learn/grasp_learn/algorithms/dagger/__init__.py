"""Method `distil`: DAgger (Ross et al., 2011) from a scripted teacher."""
