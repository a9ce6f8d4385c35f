"""Ways to judge an image's label without being swayed by having learnt it."""
