"""`python -m evals.peers PEER index|nearest INPUT.jsonl ENCODER FOLDER`: one step, in a process of its own."""

import json
import sys
from importlib import import_module
from pathlib import Path

peer, step, file, encoder, folder = sys.argv[1:]
rows = map(json.loads, Path(file).read_text(encoding="utf-8").splitlines())
texts = {row["id"]: row["text"] for row in rows}
module = import_module(f"evals.peers.{peer}")
if step == "index":
    module.index(texts, encoder, Path(folder))
else:
    found = module.nearest(list(texts.values()), encoder, Path(folder), 50)
    Path(folder, "nearest.json").write_text(json.dumps(dict(zip(texts, found, strict=True))), encoding="utf-8")
