"""A file for each model, and the parts that they share. `registry` knows the models by name.

In shapes, B counts the areas of a batch, N their zones with the padding, R the origins of a block, F the
inputs of a zone, P those of a pair, S the samples of a diffusion, and M the members of an ensemble. In
equations, i is the home zone and j the work zone, and the offset is that of `offset`. The benchmark paper is
"A Large-scale Benchmark Dataset for Commuting Origin-destination Matrix Generation" (Rong et al. 2024).
"""
