"""Learned medium access: policy files, and the training that makes them."""
