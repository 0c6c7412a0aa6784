"""Prints a plan for a ring allreduce on 8 ranks. See docs/schedules.md."""
import json

RANKS = 8
moves = [{"from": rank, "to": (rank + 1) % RANKS, "chunks": [(rank - step) % RANKS],
          "reduce": step < RANKS - 1}
         for step in range(2 * (RANKS - 1)) for rank in range(RANKS)]
print(json.dumps({"format": 1, "collective": "allreduce", "ranks": RANKS,
                  "chunks_per_block": RANKS, "moves": moves}))
