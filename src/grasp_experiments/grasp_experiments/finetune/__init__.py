"""The two cells that `grasp finetune` can work on: a graph, and a rehearsal."""
