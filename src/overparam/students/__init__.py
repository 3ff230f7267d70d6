"""The models that are measured, and how each fits a round."""
