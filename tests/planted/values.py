"""The values to plant. This is no part of the app's code, so none of them is in its source."""


class Planted:
    def __init__(self, pattern):
        self.pattern = pattern

    def __getattr__(self, channel):
        return self.pattern.format(channel)


secret, plain = Planted("Zq9w{}vXk7"), Planted("plain-{}-value")
