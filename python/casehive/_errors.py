"""What a request raises."""


class Error(Exception):
    """The server refused a request. `status` is the HTTP status, and the message names the cause."""

    def __init__(self, status: int, detail: str) -> None:
        super().__init__(detail)
        self.status = status


class Unreachable(Error):
    """The server did not answer, or cannot serve the request now. It may or may not have been carried out."""
