"""Episodes over batches of sentences: arrays in, arrays out.

Shapes in this package use B sentences of T positions (the root, the words, then padding),
W = B * T flat positions, P candidate pairs, G tag layers, A tree and graph layers, and K labels.
Label ids count from 1, and 0 is an empty cell.
"""
