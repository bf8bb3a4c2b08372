"""The picker's ranking, learnt from the outcomes of grasps."""
