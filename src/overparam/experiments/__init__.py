"""The measurement: plan the experiments, run their rounds, keep the evidence, and average last."""
