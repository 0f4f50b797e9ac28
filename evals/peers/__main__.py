"""`python -m evals.peers SYSTEM STEP TEXTS.jsonl ENCODER FOLDER`: one step, in a process of its own."""

import json
import sys
import time
from importlib import import_module
from pathlib import Path

import numpy as np
import psutil

from evals.latency import time_each

system, step, file, encoder, folder = *sys.argv[1:3], Path(sys.argv[3]), sys.argv[4], Path(sys.argv[5])
texts = {row["id"]: row["text"] for row in map(json.loads, file.read_text(encoding="utf-8").splitlines())}
shared = file.with_suffix(".npy")
module = import_module(f"evals.peers.{system}")
result: object = None

match step:
    case "index":
        module.index(texts, encoder, folder, None, exact=True)
    case "index-exact" | "index-usual":
        if not shared.exists():
            from sentence_transformers import SentenceTransformer

            np.save(shared, SentenceTransformer(encoder).encode(list(texts.values()), normalize_embeddings=True))
        module.index(texts, encoder, folder, np.load(shared).astype(np.float32), exact=step == "index-exact")
    case "nearest":
        result = dict(zip(texts, module.nearest(list(texts.values()), encoder, folder, 50), strict=True))
    case "search":
        ways = module.searchers(encoder, folder, 50).items()
        result = {name: {key: search(text) for key, text in texts.items()} for name, search in ways}
    case "serve":
        from evals.peers.served import serve

        serve(next(iter(module.searchers(encoder, folder, 10).values())), texts, threads=int(sys.argv[6]))
    case "time":
        usual = next(iter(module.searchers(encoder, folder, 10).values()))
        usual("ready")
        process = psutil.Process()
        ready = time.time() - process.create_time()
        result = {"times": time_each(usual, list(texts.values())), "ready": ready, "memory": process.memory_info().rss}

(folder / f"{step}.json").write_text(json.dumps(result), encoding="utf-8")
