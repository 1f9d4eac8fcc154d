"""The methods for free text and places."""

from treefeat.methods.base import Chainable, Result


class TextMethods(Chainable[Result]):
    pass
