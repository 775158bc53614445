"""Small networks over the encoder's inputs, which answer beside the vote."""
