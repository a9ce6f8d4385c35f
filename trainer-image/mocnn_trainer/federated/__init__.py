"""Federated training, tuned online by Auto-FedRL (Guo et al., 2022).

`server` and `site` hold the mathematics, and know nothing of where the other runs. `transport` carries their calls and
answers through the bucket.
"""
