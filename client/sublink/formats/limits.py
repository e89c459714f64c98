"""How large input may be. Each limit lies well above the longest real articles."""

MAX_CHARACTERS = 10_000_000  # of one document's text
MAX_RECORD = 64_000_000  # characters of one line or record, its markup included
MAX_RECORD_LINES = 1_000_000  # of one PubTator, MEDLINE or RIS record, and of blank lines in a row
MAX_DEPTH = 100  # of nested JSON; libxml2 stops XML at 256
