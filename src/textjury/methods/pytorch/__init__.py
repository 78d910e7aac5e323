"""What the networks, the encoder and the region CNN's GPU back end share. Nothing here is imported at start-up."""
