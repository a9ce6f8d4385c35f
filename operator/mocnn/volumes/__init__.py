"""NIfTI volumes, without torch: the one way to read, resample, segment and score them."""
