"""The segmenter and speaker embeddings."""
