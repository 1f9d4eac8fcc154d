"""The methods for a row's past, and other tables."""

from treefeat.methods.base import Chainable, Result


class PastMethods(Chainable[Result]):
    pass
