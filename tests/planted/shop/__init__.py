"""An app that passes a secret and an ordinary value through every channel that is recorded."""
