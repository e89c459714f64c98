"""An article's chemical topics: what an indexer would list, whether or not the text names it."""
