"""The Document, token counting, and the formats that turn a Document into text."""
