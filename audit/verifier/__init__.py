"""The second layer: whether the evidence says a claim, by words, embeddings and an inference model."""
