"""How large a document may be, well above real articles. `sublink_kb.files` has the limits of any file."""

MAX_CHARACTERS = 10_000_000  # of one document's text
MAX_DEPTH = 100  # of nested JSON; libxml2 stops XML at 256
