"""The HTTP server. `supervisor` starts workers, each of which runs `app` on a shared snapshot of the model."""
