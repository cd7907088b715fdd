"""Records what an app does: the middleware, code capture, probes, redaction, the writer and the stores."""
