"""Truths, samplers and losses for simulation studies, and the built-in studies that use them."""
