"""Transfer learning: what the pretrained family screens, fine-tunes and distils with."""
