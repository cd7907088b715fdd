"""The parts of the middleware: who is recorded, in which session, and what a request's step says."""
