"""An int8 copy of an exported body."""


def quantise(body, sample):
    raise NotImplementedError
