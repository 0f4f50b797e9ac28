"""Other frameworks, each set up for hybrid search as its own documentation shows. They need the `peers` extra.

Each has `index(passages, encoder, folder)`, which builds and saves a vector and a keyword index, and
`nearest(queries, encoder, folder, limit)`, which gives passage ids from the saved vectors.
"""

PEERS = {"LlamaIndex": "llama_index", "Haystack": "haystack", "txtai": "txtai"}
"""Each one's name, and that of its package and of its module here."""
